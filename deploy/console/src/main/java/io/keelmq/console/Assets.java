package io.keelmq.console;

import io.javalin.http.Context;
import io.javalin.http.Handler;
import io.javalin.http.HttpStatus;
import java.util.Map;
import java.util.Objects;

/** The few scripts and styles that the pages use, from the class path. Nothing else of their jars is served. */
final class Assets implements Handler {
    private static final String WEBJARS = "/META-INF/resources/webjars/";
    private static final Map<String, String> RESOURCES = Map.of(
            "bootstrap.css",
            WEBJARS + "bootstrap/5.3.8/css/bootstrap.min.css",
            "htmx.js",
            WEBJARS + "htmx.org/2.0.8/dist/htmx.min.js",
            "uplot.css",
            WEBJARS + "uplot/1.6.30/dist/uPlot.min.css",
            "uplot.js",
            WEBJARS + "uplot/1.6.30/dist/uPlot.iife.min.js",
            "console.css",
            "console.css",
            "console.js",
            "console.js",
            "theme.js",
            "theme.js",
            "logo.svg",
            "logo.svg");
    private static final Map<String, String> TYPES =
            Map.of("css", "text/css; charset=utf-8", "js", "text/javascript; charset=utf-8", "svg", "image/svg+xml");

    /** In each asset's URL, so that browsers may keep them and yet see an upgrade. */
    private static final String VERSION = Long.toString(System.currentTimeMillis(), Character.MAX_RADIX);

    static String url(String name) {
        return "/assets/" + name + "?v=" + VERSION;
    }

    @Override
    public void handle(Context http) {
        String name = http.pathParam("name");
        String resource = RESOURCES.get(name);
        if (resource == null) {
            http.status(HttpStatus.NOT_FOUND);
        } else {
            http.contentType(Objects.requireNonNull(TYPES.get(name.substring(name.indexOf('.') + 1))))
                    .header("Cache-Control", "max-age=86400")
                    .result(Objects.requireNonNull(Assets.class.getResourceAsStream(resource), resource));
        }
    }
}
