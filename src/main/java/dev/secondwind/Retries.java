package dev.secondwind;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * The retry policy of a {@code @RabbitListener}, put beside that annotation. What it sets wins over
 * {@code secondwind.defaults}, and an entry of {@code secondwind.consumers} wins over both. Texts are read like the
 * properties of the same name, and may hold {@code ${placeholders}}.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE})
public @interface Retries {

    /** Such as {@code "1s, 1m"}, {@code "none"} or {@code "rocketmq"}. */
    String delays() default "";

    /** At most one, instead of {@link #delays}. */
    Exponential[] exponential() default {};

    String ordered() default "";

    /** A header's name, or a JSON pointer such as {@code "/account/id"}. */
    String orderedBy() default "";

    String parallelKeys() default "";

    /** {@code "continue"} or {@code "hold"}. */
    String afterParking() default "";

    /** Calls for each delivery. */
    String inProcessAttempts() default "";

    String timeout() default "";

    String maxAge() default "";

    Class<? extends Throwable>[] retryOn() default {};

    Class<? extends Throwable>[] deadLetterOn() default {};

    /** Delays that grow by a factor, up to a maximum. */
    @Target({})
    @interface Exponential {

        String initial();

        double multiplier() default 2;

        String maximum() default "";

        int retries();
    }
}
