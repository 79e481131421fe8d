package io.keelmq.it.compare.servers;

import io.keelmq.it.compare.load.Workload;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** A name server and a master, and on the pair its slave. */
public final class RocketServers extends Servers {
    private static final String NAMESERVER_SETTINGS = """
            bindAddress=127.0.0.1
            listenPort=9876
            # These outlast the time for which it is stopped.
            scanNotActiveBrokerInterval=86400000
            serverChannelMaxIdleTimeSeconds=3600
            """;
    private static final String SETTINGS = """
            brokerName=s1
            brokerIP1=127.0.0.1
            brokerIP2=127.0.0.1
            bindAddress=127.0.0.1
            useEpollNativeSelector=true
            autoCreateTopicEnable=false
            timerWheelEnable=false
            reviveQueueNum=1
            messageIndexEnable=false
            brokerFastFailureEnable=false
            osPageCacheBusyTimeOutMills=60000
            syncFlushTimeout=60000
            slaveTimeout=60000
            haMaxGapNotInSync=1073741824
            haTransferBatchSize=1048576
            pullThreadPoolQueueCapacity=1000000
            maxTransferBytesOnMessageInMemory=4194304
            maxTransferCountOnMessageInMemory=4096
            maxTransferBytesOnMessageInDisk=4194304
            maxTransferCountOnMessageInDisk=4096
            mappedFileSizeConsumeQueue=200000
            mapperFileSizeBatchConsumeQueue=460000
            cleanFileForciblyEnable=false
            deleteWhen=0;1;2;3;4;5;6;7;8;9;10;11;12;13;14;15;16;17;18;19;20;21;22;23
            # These outlast the time for which it is stopped.
            serverChannelMaxIdleTimeSeconds=3600
            channelExpiredTimeout=3600000
            haHousekeepingInterval=3600000
            """;
    /** The one being written, the one allocated ahead of it, and one more. */
    private static final int KEPT_LOG_FILES = 3;

    public RocketServers(Site site) {
        super("rocketmq", site);
    }

    @Override
    public void start(Workload workload) throws IOException, InterruptedException {
        String file = write("nameserver.properties", NAMESERVER_SETTINGS);
        List<String> options = List.of("-Xmx512m", "-XX:+UseSerialGC");
        launch("nameserver", peerCommand(options, "org.apache.rocketmq.namesrv.NamesrvStartup", "-c", file), Map.of())
                .awaitLine("boot success");
        // Its answer to very many queues, which otherwise take an open file each.
        String index = workload.huge() ? "storeType=defaultRocksDB\n" : "";
        for (int id = 0; id < workload.replicas(); id++) {
            String name = "broker" + (id + 1);
            file = write(name + ".properties", SETTINGS + identity(id, name) + promise(id, workload) + index);
            options = peerBrokerOptions(workload);
            launch(name, peerCommand(options, "org.apache.rocketmq.broker.BrokerStartup", "-c", file), Map.of())
                    .awaitLine("boot success");
        }
    }

    /** Its retention counts only in hours, so the files that have been read are made to look old. */
    @Override
    public void releaseDisk() throws IOException {
        for (String broker : List.of("broker1", "broker2")) {
            File[] files = site.data().resolve(broker, "commitlog").toFile().listFiles();
            if (files != null) {
                Arrays.sort(files);
                for (int i = 0; i < files.length - KEPT_LOG_FILES; i++) {
                    var _ = files[i].setLastModified(0); // false if the broker has just deleted it
                }
            }
        }
    }

    @Override
    String address() {
        return "127.0.0.1:9876";
    }

    @Override
    List<String> libraryOptions() {
        List<String> options = new ArrayList<>(List.of(
                "-Drocketmq.home.dir=" + site.data(),
                "-Duser.home=" + site.data(),
                "-Drmq.logback.configurationFile="
                        + site.checkout().resolve("integration-tests/compare/rocketmq/logback.xml"),
                "-Drocketmq.serialize.type=ROCKETMQ",
                "-Dcom.rocketmq.remoting.clientAsyncSemaphoreValue=1000000",
                "-Dcom.rocketmq.remoting.client.channel.maxIdleTimeSeconds=3600",
                "-Drocketmq.client.pull.pullMaxIdleTime=3600000",
                "-XX:MaxDirectMemorySize=4g"));
        for (String opened : List.of("java.nio", "sun.nio.ch", "jdk.internal.misc", "jdk.internal.ref")) {
            options.add("--add-opens=java.base/" + opened + "=ALL-UNNAMED");
        }
        return options;
    }

    private String identity(int id, String name) {
        return """
                namesrvAddr=%s
                brokerId=%d
                listenPort=%d
                haListenPort=%d
                storePathRootDir=%s
                """.formatted(
                address(), id, 10911 + 10 * id, 10912 + 10 * id, site.data().resolve(name));
    }

    private static String promise(int id, Workload workload) {
        if (workload.replicas() > 1) {
            // Without inSyncReplicas even a SYNC_MASTER waits for nobody.
            return "brokerRole=" + (id == 0 ? "SYNC_MASTER" : "SLAVE") + "\ntotalReplicas=2\ninSyncReplicas=2\n";
        }
        return "";
    }
}
