package dev.secondwind.operations.export;

import dev.secondwind.DeadLetterPage.Row;
import dev.secondwind.envelope.SafeText;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Rows that a spreadsheet shows as text and never runs. */
final class CsvRows {

    /** The byte order mark tells a spreadsheet that this is UTF-8. */
    static final String HEADING =
            "\uFEFFid,ref,at,attempt,exchange,routing_key,reason,exception,exception_message,body_start\r\n";

    /** Also after a semicolon where a spreadsheet with another separator would start a cell. */
    private static final Pattern FORMULA = Pattern.compile("(^|;)(?=[\\s\"]*+[=+\\-@\uFF1D\uFF0B\uFF0D\uFF20])");

    private CsvRows() {}

    static String line(Row row) {
        return Stream.of(
                        row.id(),
                        row.ref(),
                        row.at(),
                        row.attempt(),
                        row.exchange(),
                        row.routingKey(),
                        row.reason(),
                        row.exception(),
                        row.exceptionMessage(),
                        row.preview())
                .map(value -> cell(Objects.toString(value, "")))
                .collect(Collectors.joining(",", "", "\r\n"));
    }

    static String cell(String text) {
        return '"'
                + FORMULA.matcher(SafeText.line(text, 1_000)).replaceAll("$1'").replace("\"", "\"\"")
                + '"';
    }
}
