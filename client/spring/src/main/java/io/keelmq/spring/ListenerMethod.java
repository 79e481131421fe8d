package io.keelmq.spring;

import io.keelmq.client.Consumer;
import io.keelmq.client.DeadLetterException;
import io.keelmq.client.ReceivedMessage;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.GenericTypeResolver;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ReflectionUtils;

/** Calls a {@link KeelListener} method, through its bean's proxy if it has one. */
final class ListenerMethod {
    private final Object bean;
    private final Method method;
    private final boolean takesBatches;
    private final List<Function<ReceivedMessage, @Nullable Object>> arguments = new ArrayList<>();

    /** Throws {@link IllegalArgumentException} if the method cannot be a listener. */
    ListenerMethod(Object bean, Class<?> beanType, Method declared, @Nullable KeelConverter converter) {
        if (declared.getReturnType() != void.class
                || AnnotatedElementUtils.hasAnnotation(declared, Async.class)
                || AnnotatedElementUtils.hasAnnotation(beanType, Async.class)) {
            throw new IllegalArgumentException(
                    "it must return void and not be @Async, since a message counts as handled when it returns");
        }
        this.bean = bean;
        method = AopUtils.selectInvocableMethod(declared, bean.getClass());
        ReflectionUtils.makeAccessible(method);
        Type[] types = declared.getGenericParameterTypes();
        takesBatches = types.length == 1
                && declared.getParameterTypes()[0] == List.class
                && ResolvableType.forType(types[0]).resolveGeneric(0) == ReceivedMessage.class;
        int payloads = 0;
        for (int i = 0; i < types.length && !takesBatches; i++) {
            payloads += types[i] == ReceivedMessage.class ? 0 : 1;
            arguments.add(argument(GenericTypeResolver.resolveType(types[i], beanType), converter));
        }
        if (types.length == 0 || payloads > 1) {
            throw new IllegalArgumentException(
                    "it must take a payload, a ReceivedMessage, both, or a List<ReceivedMessage>");
        }
    }

    Consumer start(Consumer.Builder builder) {
        return takesBatches
                ? builder.startBatches(messages -> invoke(messages))
                : builder.start(message -> invoke(arguments.stream()
                        .map(argument -> argument.apply(message))
                        .toArray()));
    }

    private void invoke(@Nullable Object... values) throws Exception {
        try {
            method.invoke(bean, values);
        } catch (InvocationTargetException e) {
            ReflectionUtils.rethrowException(e.getTargetException());
        }
    }

    private static Function<ReceivedMessage, @Nullable Object> argument(Type type, @Nullable KeelConverter converter) {
        if (type == ReceivedMessage.class) {
            return message -> message;
        }
        if (type == byte[].class) {
            return ReceivedMessage::body;
        }
        if (type == String.class) {
            return ReceivedMessage::bodyText;
        }
        KeelConverter reader = KeelTemplate.require(converter, type.getTypeName());
        return message -> {
            try {
                return message.hasBody() ? reader.read(message.body(), type) : null;
            } catch (IOException e) {
                throw new DeadLetterException("the body is not a " + type.getTypeName() + ": " + e.getMessage(), e);
            }
        };
    }
}
