package io.keelmq.it.container;

import io.keelmq.it.cluster.TakesTurns;
import io.keelmq.it.tools.NeedsTools;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;

/** Marks a class that runs the {@link Image}, and so needs a Docker engine and a packaged distribution. */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Tag("container")
@NeedsTools("docker")
@ExtendWith({Image.Packaged.class, TakesTurns.class})
public @interface ContainerTest {}
