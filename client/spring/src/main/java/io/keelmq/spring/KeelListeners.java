package io.keelmq.spring;

import io.keelmq.client.Consumer;
import io.keelmq.client.Start;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.core.env.Environment;

/**
 * Finds the {@link KeelListener} methods, and starts and stops them all. They start without waiting for the cluster, and
 * stop before any bean is destroyed, so a running call may still send and use its database.
 */
public final class KeelListeners implements BeanPostProcessor, SmartLifecycle {
    /** Looked up late, since beans that a post-processor needs at once are not post-processed themselves. */
    private final BeanFactory beans;

    private final Environment environment;
    private final Map<String, Supplier<Consumer>> found = new LinkedHashMap<>();
    private final List<RunningListener> running = new ArrayList<>();
    private boolean started;

    KeelListeners(BeanFactory beans, Environment environment) {
        this.beans = beans;
        this.environment = environment;
    }

    static Map<Method, KeelListener> methodsOf(Class<?> type) {
        MethodIntrospector.MetadataLookup<KeelListener> lookup =
                method -> AnnotatedElementUtils.findMergedAnnotation(method, KeelListener.class);
        return AnnotationUtils.isCandidateClass(type, KeelListener.class)
                ? MethodIntrospector.selectMethods(type, lookup)
                : Map.of();
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        Class<?> type = AopProxyUtils.ultimateTargetClass(bean);
        methodsOf(type).forEach((method, listener) -> {
            String name = beanName + "." + method.getName();
            try {
                KeelConverter converter =
                        beans.getBeanProvider(KeelConverter.class).getIfAvailable();
                add(name, joining(listener, new ListenerMethod(bean, type, method, converter)));
            } catch (IllegalArgumentException e) {
                throw new IllegalStateException(name + " cannot be a @KeelListener: " + e.getMessage(), e);
            }
        });
        return bean;
    }

    /** By the name of its bean and method, why each listener that should be consuming is not. */
    public synchronized Map<String, String> troubles() {
        Map<String, String> troubles = new LinkedHashMap<>();
        running.forEach(
                listener -> Optional.ofNullable(listener.trouble()).ifPresent(why -> troubles.put(listener.name, why)));
        return troubles;
    }

    @Override
    public synchronized void start() {
        if (!started) {
            started = true;
            found.forEach(this::run);
        }
    }

    @Override
    public void stop() {
        stopAll().join();
    }

    @Override
    public void stop(Runnable whenStopped) {
        CompletableFuture<?> unused = stopAll().thenRun(whenStopped);
    }

    @Override
    public synchronized boolean isRunning() {
        return started;
    }

    @Override
    public boolean isAutoStartup() {
        return beans.getBean(KeelProperties.class).listener().autoStartup();
    }

    private synchronized CompletableFuture<Void> stopAll() {
        CompletableFuture<?>[] ended =
                running.stream().map(RunningListener::stop).toArray(CompletableFuture<?>[]::new);
        running.clear();
        started = false;
        return CompletableFuture.allOf(ended);
    }

    private synchronized void add(String name, Supplier<Consumer> join) {
        String unique = found.containsKey(name) ? name + "#" + found.size() : name;
        found.put(unique, join);
        if (started) {
            run(unique, join);
        }
    }

    private void run(String name, Supplier<Consumer> join) {
        RunningListener listener = new RunningListener(name, join);
        running.add(listener);
        listener.start();
    }

    private Supplier<Consumer> joining(KeelListener listener, ListenerMethod method) {
        String group = resolve(listener.group())[0];
        String[] topics = resolve(listener.topics());
        String[] tags = resolve(listener.tags());
        if (topics.length == 0 || listener.parallelism() < 0 || listener.maxAttempts() < 0) {
            throw new IllegalArgumentException("it needs a topic, and its numbers may not be negative");
        }
        KeelConnection connection = beans.getBean(KeelConnection.class);
        KeelProperties.Listening defaults = beans.getBean(KeelProperties.class).listener();
        return () -> {
            Consumer.Builder builder = connection.client().consumer(group).subscribe(topics);
            defaults.applyTo(builder);
            builder.startFrom(listener.fromLatest() ? Start.latest() : Start.earliest());
            if (tags.length > 0) {
                builder.tags(tags);
            }
            if (listener.parallelism() > 0) {
                builder.parallelism(listener.parallelism());
            }
            if (listener.maxAttempts() > 0) {
                builder.maxAttempts(listener.maxAttempts());
            }
            return method.start(builder);
        };
    }

    private String[] resolve(String... names) {
        String[] resolved =
                Stream.of(names).map(environment::resolveRequiredPlaceholders).toArray(String[]::new);
        if (Stream.of(resolved).anyMatch(String::isBlank)) {
            throw new IllegalArgumentException("the name of its group, a topic or a tag is blank");
        }
        return resolved;
    }
}
