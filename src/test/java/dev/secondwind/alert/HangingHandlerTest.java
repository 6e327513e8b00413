package dev.secondwind.alert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.DeadLetterHandler;
import dev.secondwind.support.Calls;
import dev.secondwind.support.FailureTest;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.springframework.boot.health.contributor.Status;

class HangingHandlerTest extends FailureTest {

    @Test
    void aCallThatHangsIsReportedAndHoldsUpNoOtherAlertOrHandler() {
        CountDownLatch answer = new CountDownLatch(1);
        List<String> paged = new CopyOnWriteArrayList<>();
        List<String> mailed = new CopyOnWriteArrayList<>();
        DeadLetterHandler pager = letter -> {
            paged.add(Calls.text(letter.message()));
            if (paged.size() == 1) {
                answer.await();
            }
        };
        client.declare(queue);
        var context = app("secondwind.defaults.delays=none")
                .bean("pager", pager)
                .bean("mail", (DeadLetterHandler) letter -> mailed.add(Calls.text(letter.message())))
                .listener(queue, Calls.failing())
                .start();

        client.publish(queue, "stuck");
        client.publish(queue, "next");

        await().until(() -> paged.size() == 2 && mailed.size() == 2);
        logs.await("'pager' has not returned");
        assertThat(health(context).getStatus()).isEqualTo(Status.DOWN);
        assertThat(health(context).getDetails()).containsOnlyKeys("handler pager");
        answer.countDown();
        await().until(() -> health(context).getStatus().equals(Status.UP));
        assertThat(List.of(paged, mailed)).containsOnly(List.of("stuck", "next"));
    }
}
