package dev.secondwind.web;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NoSuchElementException;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.util.Assert;
import org.springframework.web.server.ResponseStatusException;

/** The paths under the {@code deadletters} endpoint. */
record DeadLettersApi(DeadLetterOperations operations, boolean writable) {

    /** Stands for no queue, or for the one in the {@code queue} parameter, whose name a path may not be able to hold. */
    private static final String ANY = "-";

    private static final int PAGE_SIZE = 50;

    Reply get(Call call, List<String> path) throws IOException {
        Parameters given = new Parameters(call.query());
        given.dropBlanks();
        if (path.isEmpty()) {
            return Reply.json(Map.of("queues", operations.queues()));
        }
        String queue = queue(path, given);
        String part = path.size() == 1 ? "" : path.get(1);
        List<String> rest = path.subList(Math.min(2, path.size()), path.size());
        if (part.equals("jobs")) {
            return jobs(queue, rest, given);
        } else if (part.equals("messages") && rest.size() == 1) {
            given.done();
            return Reply.json(operations.message(queue, rest.get(0)));
        } else if (part.equals("export") && rest.isEmpty()) {
            return export(call, queue, given);
        } else if (!rest.isEmpty() || !(part.isEmpty() || part.equals("retries"))) {
            throw noSuchPath();
        }
        Selection selection = given.selection();
        int size = requireNonNullElse(given.number("size"), PAGE_SIZE);
        String page = given.text("page");
        given.done();
        return Reply.json(
                part.isEmpty()
                        ? operations.search(queue, selection, size, page)
                        : operations.waiting(queue, selection, size, page));
    }

    Reply post(Call call, List<String> path) throws Exception {
        requireWritable(call, HttpStatus.METHOD_NOT_ALLOWED);
        // A form on another site can post only other types. For these, the browser asks us first.
        MediaType type = call.request().getHeaders().getContentType();
        if (type == null
                || !type.getType().equals("application")
                || !type.getSubtype().matches("(.*\\+)?json|jsonl|x-ndjson")) {
            throw new ResponseStatusException(
                    HttpStatus.UNSUPPORTED_MEDIA_TYPE, "Send the header Content-Type: application/json");
        }
        boolean importing = path.size() == 2 && path.get(1).equals("import");
        if (path.size() != 1 && !importing) {
            throw noSuchPath();
        }
        Parameters given = new Parameters(call.query());
        String queue = queue(path, given);
        if (importing) {
            given.done();
            return Reply.json(operations.importJsonLines(queue, call.body().call(), call.who()));
        }
        given.addJson(call.body().call());
        return Reply.json(act(queue, given, call.who()));
    }

    private DeadLetterJob act(String queue, Parameters given, String who) {
        String action = given.required("action").toLowerCase(Locale.ROOT).replace('_', '-');
        return switch (action) {
            case "replay", "discard", "run-now", "park" -> {
                DeadLetterJob.Request request = new DeadLetterJob.Request(
                        Action.valueOf(action.toUpperCase(Locale.ROOT).replace('-', '_')),
                        given.selection(),
                        given.flag("dryRun"),
                        given.number("rate"),
                        given.number("canary"),
                        given.number("limit"),
                        given.text("body"));
                given.done();
                yield operations.start(queue, request, who);
            }
            case "pause", "resume" -> {
                given.done();
                yield action.equals("pause") ? operations.pause(queue, who) : operations.resume(queue, who);
            }
            case "cancel" -> {
                String job = given.required("job");
                given.done();
                yield operations.cancel(job, who);
            }
            default ->
                throw new IllegalArgumentException(
                        "action must be replay, discard, run-now, park, pause, resume or cancel");
        };
    }

    private Reply jobs(String queue, List<String> path, Parameters given) {
        int size = requireNonNullElse(given.number("size"), 100);
        Assert.isTrue(size > 0, "size must be at least 1");
        given.done();
        if (path.isEmpty()) {
            return Reply.json(Map.of(
                    "jobs",
                    operations.jobs().stream()
                            .filter(job -> queue.equals(ANY) || job.queue().equals(queue))
                            .limit(size)
                            .toList()));
        } else if (path.size() == 1) {
            return Reply.json(operations.job(path.get(0)));
        } else if (path.size() == 2 && path.get(1).equals("original")) {
            return Reply.json(operations.original(path.get(0)));
        }
        throw noSuchPath();
    }

    private Reply export(Call call, String queue, Parameters given) throws IOException {
        String format = requireNonNullElse(given.text("format"), "jsonl");
        Selection selection = given.selection();
        given.done();
        if (format.equals("csv")) {
            return Reply.download(
                    queue + ".csv", "text/csv;charset=UTF-8", out -> operations.exportCsv(queue, selection, out));
        }
        Assert.isTrue(format.equals("jsonl"), "format must be jsonl or csv");
        // It holds the secrets that views mask.
        requireWritable(call, HttpStatus.FORBIDDEN);
        return Reply.download(queue + ".jsonl", "application/x-ndjson", out -> {
            DeadLetterJob job = operations.exportJsonLines(queue, selection, out, call.who());
            Assert.state(job.state() == DeadLetterJob.State.DONE, job::message);
        });
    }

    private void requireWritable(Call call, HttpStatus otherwise) {
        if (!writable) {
            throw new ResponseStatusException(
                    otherwise, "This needs management.endpoint.deadletters.access=unrestricted");
        }
        Site.requireSameOrigin(call.request());
    }

    private static String queue(List<String> path, Parameters given) {
        return path.get(0).equals(ANY) ? requireNonNullElse(given.text("queue"), ANY) : path.get(0);
    }

    private static NoSuchElementException noSuchPath() {
        return new NoSuchElementException(
                "There is no such path. Under a queue are messages/ID, retries, jobs, export and import");
    }
}
