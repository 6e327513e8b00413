package dev.secondwind.web;

import static java.util.Objects.requireNonNullElse;

import dev.secondwind.DeadLetterJob;
import dev.secondwind.DeadLetterJob.Action;
import dev.secondwind.DeadLetterOperations;
import dev.secondwind.DeadLetterOperations.Selection;
import dev.secondwind.DeadLetterPage;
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

    EndpointResponse get(EndpointRequest call, List<String> path) throws IOException {
        RequestParameters given = new RequestParameters(call.query());
        given.dropBlanks();
        if (path.isEmpty()) {
            return EndpointResponse.json(Map.of("queues", operations.queues()));
        }
        String queue = queue(path, given);
        String part = path.size() == 1 ? "" : path.get(1);
        List<String> rest = path.subList(Math.min(2, path.size()), path.size());
        if (part.equals("jobs")) {
            return jobs(queue, rest, given);
        } else if (part.equals("messages") && rest.size() == 1) {
            String snapshot = given.text("snapshot");
            given.done();
            return EndpointResponse.json(operations.message(queue, rest.get(0), snapshot));
        } else if (part.equals("snapshots") && rest.size() == 1) {
            given.done();
            return EndpointResponse.json(operations.snapshot(queue, rest.get(0)));
        } else if (part.equals("keys") && rest.isEmpty()) {
            String filter = given.text("q");
            int size = requireNonNullElse(given.number("size"), PAGE_SIZE);
            given.done();
            return EndpointResponse.json(operations.blockedKeys(queue, filter, size));
        } else if (part.equals("export") && rest.isEmpty()) {
            return export(call, queue, given, false);
        } else if (!rest.isEmpty() || !(part.isEmpty() || part.equals("retries"))) {
            throw noSuchPath();
        }
        return EndpointResponse.json(search(queue, !part.isEmpty(), given));
    }

    EndpointResponse post(EndpointRequest call, List<String> path) throws Exception {
        requireWritable(call);
        // A form on another site can post only other types. For these, the browser asks us first.
        MediaType type = call.request().getHeaders().getContentType();
        if (type == null
                || !type.getType().equals("application")
                || !type.getSubtype().matches("(.*\\+)?json|jsonl|x-ndjson")) {
            throw new ResponseStatusException(
                    HttpStatus.UNSUPPORTED_MEDIA_TYPE, "Send the header Content-Type: application/json");
        }
        boolean importing = path.size() == 2 && path.get(1).equals("import");
        boolean exporting = path.size() == 2 && path.get(1).equals("export");
        if (path.size() != 1 && !importing && !exporting) {
            throw noSuchPath();
        }
        RequestParameters given = new RequestParameters(call.query());
        String queue = queue(path, given);
        if (importing) {
            given.done();
            return EndpointResponse.json(
                    operations.importJsonLines(queue, call.body().call(), call.who()));
        }
        given.addJson(call.body().call());
        return exporting ? export(call, queue, given, true) : EndpointResponse.json(act(queue, given, call.who()));
    }

    private DeadLetterPage search(String queue, boolean waiting, RequestParameters given) {
        Selection selection = given.selection();
        int size = requireNonNullElse(given.number("size"), PAGE_SIZE);
        String page = given.text("page");
        boolean fresh = given.flag("fresh");
        boolean recent = !waiting && given.flag("recent");
        given.done();
        Assert.isTrue(
                selection.snapshot() == null ? !(fresh && recent) : !(fresh || recent),
                "Give only one of snapshot, fresh and recent");
        if (fresh) {
            selection = selection.withSnapshot(
                    (waiting ? operations.readRetries(queue) : operations.readDeadLetters(queue)).id());
        } else if (recent) {
            selection = selection.withSnapshot(operations.recentSnapshot(queue).id());
        }
        return waiting
                ? operations.waiting(queue, selection, size, page)
                : operations.search(queue, selection, size, page);
    }

    private DeadLetterJob act(String queue, RequestParameters given, String who) {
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
            case "release" -> {
                String ref = given.required("ref");
                given.done();
                yield operations.releaseKey(queue, ref, who);
            }
            case "cancel" -> {
                String job = given.required("job");
                given.done();
                yield operations.cancel(job, who);
            }
            default ->
                throw new IllegalArgumentException(
                        "action must be replay, discard, run-now, park, pause, resume, release or cancel");
        };
    }

    private EndpointResponse jobs(String queue, List<String> path, RequestParameters given) {
        if (path.isEmpty()) {
            return EndpointResponse.json(new JobsApi(operations).list(queue.equals(ANY) ? null : queue, given));
        }
        given.done();
        if (path.size() == 1) {
            return EndpointResponse.json(operations.job(path.get(0)));
        } else if (path.size() == 2 && path.get(1).equals("original")) {
            return EndpointResponse.json(operations.original(path.get(0)));
        }
        throw noSuchPath();
    }

    private EndpointResponse export(EndpointRequest call, String queue, RequestParameters given, boolean posted)
            throws IOException {
        String format = requireNonNullElse(given.text("format"), "jsonl");
        Selection selection = given.selection();
        given.done();
        if (format.equals("csv")) {
            return EndpointResponse.download(
                    queue + ".csv", "text/csv;charset=UTF-8", out -> operations.exportCsv(queue, selection, out));
        }
        Assert.isTrue(format.equals("jsonl"), "format must be jsonl or csv");
        // Access rules commonly let every viewer GET.
        if (!posted) {
            throw new ResponseStatusException(
                    HttpStatus.METHOD_NOT_ALLOWED,
                    "JSON Lines hold secrets unmasked, so POST the selection to this path, as in {} for all. A GET gives format=csv");
        }
        return EndpointResponse.download(queue + ".jsonl", "application/x-ndjson", out -> {
            DeadLetterJob job = operations.exportJsonLines(queue, selection, out, call.who());
            Assert.state(job.state() == DeadLetterJob.State.DONE, job::message);
        });
    }

    private void requireWritable(EndpointRequest call) {
        if (!writable) {
            throw new ResponseStatusException(
                    HttpStatus.METHOD_NOT_ALLOWED, "This needs management.endpoint.deadletters.access=unrestricted");
        }
        call.requireSameOrigin();
    }

    private static String queue(List<String> path, RequestParameters given) {
        return path.get(0).equals(ANY) ? requireNonNullElse(given.text("queue"), ANY) : path.get(0);
    }

    private static NoSuchElementException noSuchPath() {
        return new NoSuchElementException(
                "There is no such path. Under a queue are messages/ID, retries, keys, snapshots/ID, jobs, export and import");
    }
}
