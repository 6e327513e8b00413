package dev.secondwind.config;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Another schedule for one kind of exception.
 *
 * @param exception Full class name. Subclasses and causes match too.
 * @param delays Wait before each retry of such a failure.
 */
public record ExceptionDelaysProperties(
        @Nullable String exception, @Nullable List<String> delays) {}
