package io.keelmq.proto.config;

import io.keelmq.proto.wire.Names;
import java.nio.file.Path;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The values that a user gave, each with where it came from. */
public final class Settings {
    /** The origin is a prefix for messages, such as {@code "broker.conf line 3: "}. */
    record Given(String text, String origin) {}

    private final Map<String, Given> values;

    private Settings(Map<String, Given> values) {
        this.values = values;
    }

    public static Settings of(Map<String, String> values) {
        return new Settings(Map.of()).with(values);
    }

    /**
     * Reads a file, then the environment, then the command line, each overriding the one before, and checks them.
     * Variables far from every known setting are left alone: other roles, and Kubernetes, set {@code KEELMQ_*} too.
     */
    public static Settings load(
            Collection<Setting<?>> known,
            @Nullable Path file,
            Map<String, String> environment,
            Map<String, String> commandLine) {
        Map<String, Given> values = new LinkedHashMap<>();
        if (file != null) {
            values.putAll(SettingsFile.read(file));
        }
        for (Setting<?> setting : known) {
            if (setting.isSecret() && (values.containsKey(setting.key()) || commandLine.containsKey(setting.key()))) {
                throw new ConfigException("'" + setting.key() + "' is a secret; give it as "
                        + setting.environmentVariable() + ", or name its file in '" + setting.key() + "-file'");
            }
            String text = environment.get(setting.environmentVariable());
            if (text != null && !text.isBlank()) {
                values.put(setting.key(), new Given(text.strip(), setting.environmentVariable() + ": "));
            }
        }
        refuseMistyped(known, environment.keySet());
        return new Settings(values).with(commandLine).check(known);
    }

    /** Ignoring a variable that was nearly a setting's would leave its default in force, such as three days' retention. */
    private static void refuseMistyped(Collection<Setting<?>> known, Set<String> variables) {
        List<String> names = known.stream().map(Setting::environmentVariable).toList();
        for (String variable : variables) {
            for (Setting<?> setting : known) {
                // Only long keys are compared, since a short one may resemble an unrelated variable by chance.
                String meant = setting.environmentVariable();
                if (variable.startsWith("KEELMQ_")
                        && !names.contains(variable)
                        && setting.key().contains("-")
                        && setting.key().length() > 12
                        && (Spelling.edits(variable, meant) <= 2
                                || (setting.key().contains(".")
                                        && variable.equals("KEELMQ_" + meant.split("_", 3)[2])))) {
                    throw new ConfigException(
                            "unknown variable " + Names.quote(variable) + "; did you mean " + meant + "?");
                }
            }
        }
    }

    public Settings with(String key, String text) {
        return with(Map.of(key, text));
    }

    public Settings with(Map<String, String> overrides) {
        Map<String, Given> merged = new LinkedHashMap<>(values);
        overrides.forEach((key, text) -> merged.put(key.strip(), new Given(text.strip(), "")));
        return new Settings(merged);
    }

    public Settings with(Settings overrides) {
        Map<String, Given> merged = new LinkedHashMap<>(values);
        merged.putAll(overrides.values);
        return new Settings(merged);
    }

    /** Just the values of these settings, for one of several servers in a process. */
    public Settings only(Collection<Setting<?>> kept) {
        Map<String, Given> subset = new LinkedHashMap<>(values);
        subset.keySet().retainAll(kept.stream().map(Setting::key).toList());
        return new Settings(subset);
    }

    /** Whether no value was given at all. */
    public boolean isEmpty() {
        return values.isEmpty();
    }

    /** Returns these settings if every key is known and every value is good. */
    public Settings check(Collection<Setting<?>> known) {
        List<String> keys = known.stream().map(Setting::key).toList();
        values.forEach((key, given) -> {
            if (!keys.contains(key)) {
                String hint = Spelling.nearest(key, keys)
                        .map(nearest -> "did you mean '" + nearest + "'?")
                        .orElse("docs/configuration.md lists them all");
                throw new ConfigException(given.origin() + "unknown setting " + Names.quote(key) + "; " + hint);
            }
        });
        known.forEach(setting -> {
            Optional<?> unused = find(setting);
        });
        return this;
    }

    /** The value in effect as a line of a settings file, with where it came from. A secret is only said to be there. */
    public String describe(Setting<?> setting) {
        Given given = values.get(setting.key());
        String text = given == null ? setting.defaultText() : given.text();
        if (text == null || setting.isSecret()) {
            return "# " + setting.key() + (text == null ? " is not set" : " is set, and not shown");
        }
        String origin = given == null ? "default" : given.origin().replaceFirst(": $", "");
        String shown = text.replaceFirst("://[^/]*@", "://***@");
        return setting.key() + " = " + (shown.contains("#") ? '"' + shown + '"' : shown) + "  # "
                + (origin.isEmpty() ? "command line" : origin);
    }

    /** The given value, else the default, else a {@link ConfigException}. */
    public <T> T get(Setting<T> setting) {
        return find(setting)
                .orElseThrow(() -> new ConfigException(
                        "the setting '" + setting.key() + "' is missing: " + setting.description()));
    }

    /** The given value, else the default if there is one. */
    public <T> Optional<T> find(Setting<T> setting) {
        Given given = values.get(setting.key());
        if (given == null) {
            return Optional.ofNullable(setting.defaultText()).map(setting.parser());
        }
        try {
            if (given.text().isEmpty()) {
                throw new IllegalArgumentException("the value is empty; give one, or leave the setting out");
            }
            return Optional.of(setting.parser().apply(given.text()));
        } catch (IllegalArgumentException e) {
            throw new ConfigException(given.origin() + setting.key() + ": " + e.getMessage(), e);
        }
    }
}
