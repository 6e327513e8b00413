package dev.secondwind.manual;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/**
 * Compiles Java snippets against the test class path. A snippet is types, members or statements, and may leave out its
 * imports. What it takes for granted, such as {@code Order} or {@code sender}, is in the package {@code com.shop}.
 */
final class SnippetCompiler implements AutoCloseable {

    private static final Pattern IMPORT = Pattern.compile("(?m)^ *import [^;]+;");
    private static final Pattern ELIDED_BODY = Pattern.compile("\\{ *(\\.\\.\\.|…) *}");

    /** All on demand, so that a snippet's own import wins. Nested types of the API are not among them. */
    private static final String USUAL_IMPORTS = """
            import dev.secondwind.*;
            import dev.secondwind.test.*;
            import java.io.*;
            import java.time.*;
            import java.util.*;
            import java.util.concurrent.*;
            import java.util.function.*;
            import org.junit.jupiter.api.*;
            import org.springframework.amqp.*;
            import org.springframework.amqp.core.*;
            import org.springframework.amqp.rabbit.annotation.*;
            import org.springframework.amqp.rabbit.config.*;
            import org.springframework.amqp.rabbit.connection.*;
            import org.springframework.amqp.rabbit.core.*;
            import org.springframework.amqp.rabbit.listener.*;
            import org.springframework.amqp.support.*;
            import org.springframework.amqp.support.converter.*;
            import org.springframework.beans.factory.annotation.*;
            import org.springframework.boot.autoconfigure.*;
            import org.springframework.boot.test.context.*;
            import org.springframework.context.annotation.*;
            import org.springframework.http.*;
            import org.springframework.messaging.handler.annotation.*;
            import org.springframework.security.config.annotation.web.builders.*;
            import org.springframework.security.web.*;
            import org.springframework.stereotype.*;
            import org.springframework.transaction.annotation.*;
            import reactor.core.publisher.*;
            import static org.assertj.core.api.Assertions.*;
            import static org.springframework.security.config.Customizer.*;
            """.replace('\n', ' ');

    /** For members, statements and types. A type comes last, as only there it cannot see the shop's beans. */
    private static final List<String> WRAPPERS = List.of(
            "abstract class Example extends ShopBeans { %s }",
            "abstract class Example extends ShopBeans { void run() throws Exception { %s } }", "%s");

    private final JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
    private final StandardJavaFileManager files = javac.getStandardFileManager(null, Locale.ROOT, UTF_8);

    /** None if the snippet compiles in any wrapper. Otherwise those of the first wrapper in which it parses. */
    List<String> errors(Snippet snippet) throws IOException {
        List<String> syntax = List.of();
        List<String> meaning = List.of();
        for (String wrapper : WRAPPERS) {
            DiagnosticCollector<JavaFileObject> found = new DiagnosticCollector<>();
            JavacTask task = (JavacTask)
                    javac.getTask(null, files, found, List.of("-proc:none"), null, List.of(source(snippet, wrapper)));
            task.parse();
            List<String> errors = errors(snippet, found);
            if (!errors.isEmpty()) {
                syntax = syntax.isEmpty() || errors.size() < syntax.size() ? errors : syntax;
                continue;
            }
            task.analyze();
            errors = errors(snippet, found);
            if (errors.isEmpty()) {
                return errors;
            }
            meaning = meaning.isEmpty() ? errors : meaning;
        }
        return meaning.isEmpty() ? syntax : meaning;
    }

    private static List<String> errors(Snippet snippet, DiagnosticCollector<JavaFileObject> found) {
        return found.getDiagnostics().stream()
                .filter(problem -> problem.getKind() == Diagnostic.Kind.ERROR)
                .map(error -> "%s:%d: %s"
                        .formatted(
                                snippet.page(),
                                snippet.line() + error.getLineNumber() - 1,
                                error.getMessage(Locale.ROOT)))
                .toList();
    }

    /** Everything that is added stands on the first line, so that the lines keep their numbers. */
    private static JavaFileObject source(Snippet snippet, String wrapper) {
        String imports =
                IMPORT.matcher(snippet.code()).results().map(MatchResult::group).collect(joining());
        String code = ELIDED_BODY
                .matcher(IMPORT.matcher(snippet.code()).replaceAll(""))
                .replaceAll("{ throw new UnsupportedOperationException(); }");
        String text = "package com.shop; " + imports + USUAL_IMPORTS + wrapper.formatted(code);
        return new SimpleJavaFileObject(URI.create("string:///Example.java"), JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoreEncodingErrors) {
                return text;
            }

            @Override
            public boolean isNameCompatible(String simpleName, Kind kind) {
                return !simpleName.equals("module-info") && !simpleName.equals("package-info");
            }
        };
    }

    @Override
    public void close() throws IOException {
        files.close();
    }
}
