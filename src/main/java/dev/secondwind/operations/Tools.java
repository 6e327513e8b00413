package dev.secondwind.operations;

import dev.secondwind.envelope.Instance;
import dev.secondwind.journal.OperatorEvents;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What every job needs, on whichever broker. */
record Tools(Views views, Instance instance, Duration canaryWait, Supplier<@Nullable OperatorEvents> journal) {}
