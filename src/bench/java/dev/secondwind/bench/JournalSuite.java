package dev.secondwind.bench;

import dev.secondwind.MessageJournal;
import dev.secondwind.journal.StreamJournal;
import dev.secondwind.rig.Client;
import dev.secondwind.rig.Rabbit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.springframework.context.ApplicationContextAware;
import org.springframework.util.Assert;

final class JournalSuite implements Suite {

    private static final String OFF = "journal-off";
    private static final List<Load> LOADS = List.of(Load.NONE, Load.TENTH);

    @Override
    public String name() {
        return "journal";
    }

    @Override
    public String description() {
        return "a listener drains a backlog with the journal on (starter) and off";
    }

    @Override
    public List<String> peers() {
        return List.of(Results.STARTER, OFF);
    }

    @Override
    public List<String> loads() {
        return LOADS.stream().map(Load::name).toList();
    }

    @Override
    public void run(Rabbit rabbit, String vhost, Options options) throws Exception {
        System.out.println(options.settings());
        Race race = new Race(options);
        List<Worker> workers = new ArrayList<>();
        List<StreamJournal> journals = new ArrayList<>();
        try (Client client = new Client(rabbit.amqpPort(), vhost)) {
            for (String peer : peers()) {
                PeerQueues queues =
                        new PeerQueues(rabbit.amqpPort(), vhost, client, options, peer, new DeliveryCounter());
                queues.declareQueue(Map.of());
                ApplicationContextAware capture = context -> journals.addAll(
                        context.getBeansOfType(StreamJournal.class).values());
                Worker worker = new BootWorker(BootWorker.app(queues, options.consumers())
                        .beans(new BootWorker.Listener(queues.counter()), capture)
                        .properties(queues.starterProperties())
                        .properties("secondwind.journal.enabled=" + !peer.equals(OFF)));
                workers.add(worker);
                LOADS.stream()
                        .filter(load -> options.includes(load.name(), peer))
                        .forEach(load ->
                                race.enter(load.name(), peer, messages -> queues.drain(worker, load, messages)));
            }
            Results results = race.run();
            // A journal that kept nothing would cost nothing.
            MessageJournal.Page page = journals.get(0).search(new MessageJournal.Search(null, "", null, null, 1, null));
            Assert.state(page.warnings().isEmpty(), "The journal is incomplete: " + page.warnings());
            Assert.state(!page.messages().isEmpty() || options.peers().equals(List.of(OFF)), "The journal is empty");
            LOADS.forEach(load -> results.printTable(load.name(), load.title()));
            results.printTarget(Load.NONE.name(), 0.9, OFF);
        } finally {
            workers.forEach(Worker::close);
        }
    }
}
