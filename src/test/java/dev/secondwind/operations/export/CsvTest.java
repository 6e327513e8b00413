package dev.secondwind.operations.export;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.ForAll;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;

class CsvTest {

    @net.jqwik.api.Property
    void noCellOfACsvStartsAFormula(
            @ForAll @Chars({'=', '+', '-', '@', '\t', '\r', '\n', '"', ';', ',', ' ', 'a'}) @StringLength(max = 8)
                    String text) {
        String cell = CsvRows.cell(text);
        assertThat(cell).matches("\"([^\"\r\n]|\"\")*\"").doesNotContainPattern("(^|;)[\"\\s]*[=+@-]");
    }
}
