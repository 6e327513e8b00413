package dev.secondwind.flow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.flow.Window.Sizing;
import java.util.List;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;

class WindowPropertiesTest {

    private static final long MILLISECOND = 1_000_000;

    @Property
    void aMeasuredWindowKeepsItsLimits(
            @ForAll @IntRange(min = 1, max = 250) int usual,
            @ForAll @LongRange(min = 1_000, max = 60_000 * MILLISECOND) long nanos,
            @ForAll @IntRange(min = 1, max = 16 << 20) int bytes,
            @ForAll boolean priority) {
        Window window = new Window(Sizing.MEASURED, usual, Window.WIDEST);
        window.arrived(bytes, 0, priority);
        window.called(nanos);

        long size = window.size();

        assertThat(size).isBetween(1L, priority ? usual : 2_000L);
        assertThat(size == 1 || (size * nanos <= 10_000 * MILLISECOND && size * bytes <= 32 << 20))
                .isTrue();
        assertThat(size <= usual || size * nanos <= 100 * MILLISECOND)
                .as("wider only for little work")
                .isTrue();
        assertThat(size >= usual || (size + 1) * nanos > 10_000 * MILLISECOND || (size + 1) * bytes > 32 << 20)
                .as("narrower only for cause")
                .isTrue();
    }

    @Property
    void aChosenPrefetchIsAnUpperBoundAndIsReachedByFreshMessages(
            @ForAll @IntRange(min = 1, max = 5_000) int chosen,
            @ForAll List<@LongRange(max = 60_000 * MILLISECOND) Long> calls,
            @ForAll @LongRange(max = 30) long count) {
        Window window = new Window(Sizing.PINNED, chosen, Window.WIDEST);
        assertThat(window.size()).isOne();
        window.skipped();
        calls.forEach(window::called);

        window.arrived(1, count, false);
        assertThat(window.size()).isBetween(1, count >= 2 ? 1 : chosen);

        window.arrived(1 << 24, 0, false);
        assertThat(window.size()).isEqualTo(chosen);
    }

    @Example
    void oneLongPauseDoesNotNarrowAQuickListenerButALastingOneDoes() {
        Window window = new Window(Sizing.MEASURED, 250, Window.WIDEST);
        for (int call = 0; call < 50_000; call++) {
            window.called(10_000);
        }
        assertThat(window.size()).isEqualTo(2_000);

        window.called(2_000 * MILLISECOND);
        assertThat(window.size()).isEqualTo(250);
        assertThat(window.isFarTooWide(2_000)).isFalse();

        for (int call = 0; call < 20; call++) {
            window.called(1_000 * MILLISECOND);
        }
        assertThat(window.size()).isBetween(9, 11);
        assertThat(window.isFarTooWide(250)).isTrue();
    }
}
