package io.keelmq.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import ch.qos.logback.classic.Level;
import io.keelmq.cli.admin.AclCommand;
import io.keelmq.cli.admin.ClusterCommand;
import io.keelmq.cli.admin.DeadLetterCommand;
import io.keelmq.cli.admin.GroupCommand;
import io.keelmq.cli.admin.ShardCommand;
import io.keelmq.cli.admin.TopicCommand;
import io.keelmq.cli.admin.TransactionCommand;
import io.keelmq.cli.admin.UserCommand;
import io.keelmq.cli.bench.BenchCommand;
import io.keelmq.cli.demo.DemoCommand;
import io.keelmq.cli.dev.DevCommand;
import io.keelmq.cli.messages.ConsumeCommand;
import io.keelmq.cli.messages.MessageCommand;
import io.keelmq.cli.messages.ProduceCommand;
import io.keelmq.cli.messages.ScheduleCommand;
import io.keelmq.cli.offline.StoreCommand;
import io.keelmq.cli.server.BrokerCommand;
import io.keelmq.cli.server.ConsoleCommand;
import io.keelmq.cli.server.NameserverCommand;
import io.keelmq.cli.server.ZooKeeperCommand;
import io.keelmq.cli.terminal.Conversions;
import io.keelmq.cli.terminal.Logging;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.cli.top.TopCommand;
import java.io.IOException;
import java.io.PrintWriter;
import java.security.Security;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The entry point, and the list of commands. */
@Command(
        name = "keelmq",
        description = "A message broker for very many queues, and for consumers that fall far behind.",
        footer = "%n'keelmq prepare-cache' makes later commands start sooner.",
        synopsisSubcommandLabel = "COMMAND")
public final class Keelmq {
    private static final Map<String, Function<Terminal, Object>> COMMANDS = new LinkedHashMap<>();
    private static final Set<String> SERVERS = Set.of("dev", "zookeeper", "nameserver", "broker", "console");

    static {
        COMMANDS.put("demo", DemoCommand::new);
        COMMANDS.put("dev", DevCommand::new);
        COMMANDS.put("zookeeper", ZooKeeperCommand::new);
        COMMANDS.put("nameserver", NameserverCommand::new);
        COMMANDS.put("broker", BrokerCommand::new);
        COMMANDS.put("console", ConsoleCommand::new);
        COMMANDS.put("topic", TopicCommand::new);
        COMMANDS.put("produce", ProduceCommand::new);
        COMMANDS.put("consume", ConsumeCommand::new);
        COMMANDS.put("message", MessageCommand::new);
        COMMANDS.put("schedule", ScheduleCommand::new);
        COMMANDS.put("group", GroupCommand::new);
        COMMANDS.put("dlq", DeadLetterCommand::new);
        COMMANDS.put("transaction", TransactionCommand::new);
        COMMANDS.put("cluster", ClusterCommand::new);
        COMMANDS.put("shard", ShardCommand::new);
        COMMANDS.put("top", TopCommand::new);
        COMMANDS.put("user", UserCommand::new);
        COMMANDS.put("acl", AclCommand::new);
        COMMANDS.put("store", StoreCommand::new);
        COMMANDS.put("bench", BenchCommand::new);
    }

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(names = "--version", versionHelp = true, description = "Show the version.")
    boolean version;

    /** Only declared here: logging is set up before the arguments are parsed. */
    @Option(
            names = {"-v", "--verbose"},
            scope = ScopeType.INHERIT,
            description = "Log more, to standard error.")
    boolean verbose;

    private Keelmq() {}

    public static void main(String[] arguments) {
        // For the libraries too, some of which put numbers into file names and protocols.
        Locale.setDefault(Locale.ROOT);
        // A ZooKeeper may come back at another address, and its client would get the old one from the JVM for 30 s.
        Security.setProperty("networkaddress.cache.ttl", "1");
        Security.setProperty("networkaddress.cache.negative.ttl", "1");
        boolean verbose = !Collections.disjoint(List.of(arguments), List.of("-v", "--verbose"));
        if (arguments.length > 0 && SERVERS.contains(arguments[0])) {
            Logging.setLevel(verbose ? Level.DEBUG : Level.INFO);
        } else {
            Logging.setLevel(verbose ? Level.INFO : Level.ERROR);
        }
        System.exit(run(Terminal.system(), arguments));
    }

    /** Runs one command and returns its exit code. */
    public static int run(Terminal terminal, String... arguments) {
        CommandLine commandLine = commandLine(terminal, arguments.length == 0 ? "" : arguments[0]);
        if (arguments.length == 0) {
            commandLine.usage(terminal.err());
            return CommandLine.ExitCode.USAGE;
        }
        int exitCode = commandLine.execute(arguments);
        try {
            terminal.out().flush();
            return exitCode;
        } catch (IOException e) {
            return exitCode == 0 ? Failures.report(e, terminal.err()) : exitCode;
        }
    }

    private static CommandLine commandLine(Terminal terminal, String chosen) {
        CommandLine commandLine = new CommandLine(new Keelmq());
        // Reflecting on every command would cost each run a noticeable part of a second.
        for (String name : COMMANDS.containsKey(chosen) ? Set.of(chosen) : COMMANDS.keySet()) {
            commandLine.addSubcommand(
                    name, Objects.requireNonNull(COMMANDS.get(name)).apply(terminal));
        }
        if (!COMMANDS.containsKey(chosen)) {
            commandLine.addSubcommand("completion", new CompletionCommand(terminal));
        }
        String version = Keelmq.class.getPackage().getImplementationVersion();
        commandLine.getCommandSpec().version("KeelMQ " + Objects.requireNonNullElse(version, "(not packaged)"));
        return Conversions.register(commandLine)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExpandAtFiles(false)
                .setUsageHelpWidth(100)
                .setUsageHelpLongOptionsMaxWidth(32)
                .setOut(new PrintWriter(terminal.out(), true, UTF_8))
                .setErr(new PrintWriter(terminal.err(), true, UTF_8))
                .setParameterExceptionHandler((failure, _) -> Failures.reportUsage(failure, terminal.err()))
                .setExecutionExceptionHandler((failure, _, _) -> Failures.report(failure, terminal.err()));
    }
}
