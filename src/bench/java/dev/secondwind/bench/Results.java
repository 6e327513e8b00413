package dev.secondwind.bench;

import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** Prints a race as Markdown tables, and judges its targets. */
record Results(List<Sample> samples) {

    static final String STARTER = "starter";

    record Sample(String load, String peer, int messages, double rate) {}

    void printTable(String load, String title) {
        List<String> peers = samples.stream()
                .filter(sample -> sample.load().equals(load))
                .map(Sample::peer)
                .distinct()
                .toList();
        if (peers.isEmpty()) {
            return;
        }
        String row = "| %-22s | %12s | %17s | %16s | %14s |%n";
        System.out.printf("%n" + row, title, "Median msg/s", "Slowest - fastest", "Messages a round", "Starter / peer");
        System.out.printf(row, "---", "---:", "---:", "---:", "---:");
        for (String peer : peers) {
            DoubleSummaryStatistics spread =
                    of(load, peer).mapToDouble(Sample::rate).summaryStatistics();
            System.out.printf(
                    row,
                    peer,
                    "%,.0f".formatted(median(load, peer, Sample::rate)),
                    "%,.0f - %,.0f".formatted(spread.getMin(), spread.getMax()),
                    "%,.0f".formatted(median(load, peer, Sample::messages)),
                    ran(load, STARTER) && !peer.equals(STARTER) ? "%.2fx".formatted(ratio(load, peer)) : "");
        }
    }

    /** Judges the starter against the fastest of the peers, which are settings of one alternative. */
    void printTarget(String load, double factor, String... peers) {
        Optional<String> fastest = Stream.of(peers)
                .filter(peer -> ran(load, STARTER) && ran(load, peer))
                .max(Comparator.comparingDouble(peer -> median(load, peer, Sample::rate)));
        fastest.ifPresent(peer -> System.out.printf(
                "Target %s: %.2fx %s, where at least %.1fx is asked%n",
                ratio(load, peer) >= factor ? "met" : "MISSED", ratio(load, peer), peer, factor));
    }

    double ratio(String load, String peer) {
        return median(load, STARTER, Sample::rate) / median(load, peer, Sample::rate);
    }

    double rate(String load, String peer) {
        return median(load, peer, Sample::rate);
    }

    private double median(String load, String peer, ToDoubleFunction<Sample> figure) {
        return median(of(load, peer).mapToDouble(figure));
    }

    static double median(DoubleStream figures) {
        double[] sorted = figures.sorted().toArray();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }

    private boolean ran(String load, String peer) {
        return of(load, peer).findAny().isPresent();
    }

    private Stream<Sample> of(String load, String peer) {
        return samples.stream()
                .filter(sample -> sample.load().equals(load) && sample.peer().equals(peer));
    }
}
