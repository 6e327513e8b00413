package dev.secondwind.rig;

import java.util.concurrent.Callable;

/** Lets the rig's helpers be called from lambdas, where checked exceptions cannot go. */
public final class Unchecked {

    public interface Action {
        void run() throws Exception;
    }

    private Unchecked() {}

    public static <T> T get(Callable<T> work) {
        try {
            return work.call();
        } catch (RuntimeException e) {
            throw e;
        } catch (Exception e) {
            if (e instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
            throw new IllegalStateException(e);
        }
    }

    public static void run(Action work) {
        get(() -> {
            work.run();
            return true;
        });
    }
}
