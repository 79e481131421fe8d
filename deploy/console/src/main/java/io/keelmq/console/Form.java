package io.keelmq.console;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The question before a change: what it will do, and what it needs to know. One template shows them all. */
final class Form {
    /**
     * One input.
     *
     * @param type that of an HTML input, or {@code select} or {@code textarea}
     * @param value its value at first; for a checkbox, anything but empty ticks it
     */
    record Field(String type, String name, String label, String value, String help, List<String> choices) {}

    final String title;
    final String button;
    final String cancel;
    final List<String> consequences = new ArrayList<>();
    final List<Field> fields = new ArrayList<>();

    /** The first row has the headings. */
    List<List<String>> table = List.of();

    boolean irreversible;

    /** Where a form that changes nothing leads. */
    @Nullable
    String preview;

    @Nullable
    String failure;

    /** {@code cancel} is the page that it was reached from. */
    Form(String title, String button, String cancel) {
        this.title = title;
        this.button = button;
        this.cancel = cancel;
    }

    Form says(String consequence) {
        consequences.add(consequence);
        return this;
    }

    Form irreversible() {
        irreversible = true;
        return this;
    }

    Form field(String type, String name, String label, Object value, String help) {
        fields.add(new Field(type, name, label, value.toString(), help, List.of()));
        return this;
    }

    Form checkbox(String name, String label, boolean ticked, String help) {
        return field("checkbox", name, label, ticked ? "on" : "", help);
    }

    Form choice(String name, String label, List<String> choices, String help) {
        fields.add(new Field("select", name, label, "", help, choices));
        return this;
    }

    Form table(List<String> headings, Stream<List<String>> rows) {
        table = Stream.concat(Stream.of(headings), rows).toList();
        return this;
    }

    Form leadsTo(String path) {
        preview = path;
        return this;
    }

    Form failed(String reason) {
        failure = reason;
        return this;
    }

    /** What was typed is shown again after a failure, unless it is a secret. */
    String valueOf(Field field, Visit visit) {
        return failure == null || field.type().equals("password") ? field.value() : visit.raw(field.name());
    }
}
