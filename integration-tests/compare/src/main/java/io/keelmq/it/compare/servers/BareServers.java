package io.keelmq.it.compare.servers;

import io.keelmq.it.compare.load.BarePipeline;
import io.keelmq.it.compare.load.Workload;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** None: the {@link BarePipeline} is all in the process that takes the orders. */
public final class BareServers extends Servers {
    public BareServers(Site site) {
        super("bare", site);
    }

    @Override
    public boolean suit(Workload started, Workload next) {
        return true;
    }

    @Override
    public void start(Workload workload) {}

    @Override
    public Child startLoadProcess(Workload workload) throws IOException {
        List<String> command = new ArrayList<>(JAVA);
        command.addAll(libraryOptions());
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), BarePipeline.class.getName(), address()));
        return Child.piped(log("pipeline"), command);
    }

    /** Its file. */
    @Override
    String address() {
        return site.data().resolve("log").toString();
    }

    @Override
    List<String> libraryOptions() {
        return List.of("-Xmx64m", "-XX:+UseSerialGC");
    }
}
