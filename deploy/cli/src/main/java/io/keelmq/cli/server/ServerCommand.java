package io.keelmq.cli.server;

import io.keelmq.cli.terminal.Terminal;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** A command that runs one server. Each setting with no dot in its key is also a flag, described as it is declared. */
abstract class ServerCommand implements Callable<Integer> {
    private final Terminal terminal;
    private final List<Setting<?>> known;
    private final Map<String, OptionSpec> flags = new LinkedHashMap<>();

    @Mixin
    private final ServerOptions options = new ServerOptions();

    @Option(names = "--check", description = "Validate the settings, print those in effect, and start nothing.")
    private boolean onlyChecks;

    ServerCommand(Terminal terminal, List<Setting<?>> known) {
        this.terminal = terminal;
        this.known = known;
    }

    /** Starts the server, waits with {@code serving}, and closes it. */
    abstract void serve(Settings settings, Serving serving) throws IOException;

    /** Throws what a start would for these settings, but binds, writes and contacts nothing. */
    abstract void check(Settings settings) throws IOException;

    @Spec
    final void addFlags(CommandSpec command) {
        for (Setting<?> setting : known) {
            if (!setting.key().contains(".") && !setting.isSecret()) {
                OptionSpec flag = flagFor(setting);
                flags.put(setting.key(), flag);
                command.addOption(flag);
            }
        }
    }

    @Override
    public final Integer call() throws IOException {
        Map<String, String> given = new LinkedHashMap<>();
        flags.forEach((key, flag) -> {
            Object value = flag.getValue();
            if (value != null) {
                given.put(key, value.toString());
            }
        });
        Settings settings = options.load(known, given);
        if (onlyChecks) {
            check(settings);
            terminal.print(known.stream().map(settings::describe).collect(Collectors.joining("\n")));
            terminal.say("The settings are valid.");
        } else {
            serve(settings, new Serving(terminal));
        }
        return 0;
    }

    private static OptionSpec flagFor(Setting<?> setting) {
        String byDefault = setting.defaultText() == null ? "" : " Default: " + setting.defaultText() + ".";
        return OptionSpec.builder("--" + setting.key())
                .type(setting.type().equals("true or false") ? Boolean.class : String.class)
                .paramLabel(setting.type().toUpperCase(Locale.ROOT))
                .description((setting.description() + byDefault).replace("%", "%%"))
                .build();
    }
}
