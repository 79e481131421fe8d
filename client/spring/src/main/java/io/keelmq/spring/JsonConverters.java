package io.keelmq.spring;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.lang.reflect.Type;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;

/** JSON by the application's own mapper: Jackson 3's if that is present, as in Boot 4, or else Jackson 2's. */
final class JsonConverters {
    private JsonConverters() {}

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(JsonMapper.class)
    static class Jackson3 {
        @Bean
        @ConditionalOnMissingBean
        KeelConverter keelJackson3Converter(ObjectProvider<JsonMapper> mappers) {
            JsonMapper mapper = mappers.getIfUnique(JsonMapper::new);
            return new KeelConverter() {
                @Override
                public byte[] write(Object payload) throws IOException {
                    try {
                        return mapper.writeValueAsBytes(payload);
                    } catch (JacksonException e) {
                        throw new IOException(e.getMessage(), e);
                    }
                }

                @Override
                public Object read(byte[] body, Type type) throws IOException {
                    try {
                        return mapper.readValue(body, mapper.constructType(type));
                    } catch (JacksonException e) {
                        throw new IOException(e.getMessage(), e);
                    }
                }
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(ObjectMapper.class)
    static class Jackson2 {
        @Bean
        @ConditionalOnMissingBean
        KeelConverter keelJackson2Converter(ObjectProvider<ObjectMapper> mappers) {
            ObjectMapper mapper = mappers.getIfUnique(() -> new ObjectMapper().findAndRegisterModules());
            return new KeelConverter() {
                @Override
                public byte[] write(Object payload) throws IOException {
                    return mapper.writeValueAsBytes(payload);
                }

                @Override
                public Object read(byte[] body, Type type) throws IOException {
                    return mapper.readValue(body, mapper.constructType(type));
                }
            };
        }
    }
}
