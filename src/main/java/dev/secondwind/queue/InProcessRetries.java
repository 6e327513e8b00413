package dev.secondwind.queue;

import dev.secondwind.config.QueueSettings;
import dev.secondwind.policy.CallSettings;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.retry.RetryOperations;
import org.springframework.core.retry.RetryPolicy;
import org.springframework.core.retry.RetryTemplate;
import org.springframework.core.retry.Retryable;
import org.springframework.util.ClassUtils;

/** The calls that are repeated at once, before a failure counts as an attempt. */
public interface InProcessRetries {

    String SPRING_RETRY = "org.springframework.retry.RetryOperations";

    /** Calls until one returns, or the policy gives up and this throws. */
    void run(Retryable<Boolean> call) throws Throwable;

    static InProcessRetries of(QueueSettings settings, BeanFactory beans) {
        CallSettings calls = settings.calls();
        String name = calls.retryBean();
        if (name == null) {
            return calls.attempts() == 1
                    ? Retryable::execute
                    : new RetryTemplate(RetryPolicy.builder()
                            .maxRetries(calls.attempts() - 1)
                            .delay(calls.backOff())
                            .build())::execute;
        }
        Object bean = beans.containsBean(name) ? beans.getBean(name) : null;
        if (bean instanceof RetryOperations operations) {
            return operations::execute;
        }
        if (bean != null
                && ClassUtils.isPresent(SPRING_RETRY, null)
                && ClassUtils.resolveClassName(SPRING_RETRY, null).isInstance(bean)) {
            return new SpringRetry(bean);
        }
        throw new IllegalStateException(
                "%s: in-process.bean is '%s', but there is no RetryOperations bean of that name. Declare one, or use in-process.attempts"
                        .formatted(settings.source(), name));
    }

    /** In a class of its own, as Spring Retry is optional. */
    record SpringRetry(Object bean) implements InProcessRetries {
        @Override
        public void run(Retryable<Boolean> call) throws Throwable {
            ((org.springframework.retry.RetryOperations) bean).<Boolean, Throwable>execute(context -> call.execute());
        }
    }
}
