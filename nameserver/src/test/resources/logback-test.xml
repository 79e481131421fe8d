<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%d{HH:mm:ss.SSS} %-5level [%thread] %logger{0}: %msg%n</pattern>
    </encoder>
  </appender>
  <logger name="io.keelmq" level="INFO"/>
  <root level="ERROR">
    <appender-ref ref="out"/>
  </root>
</configuration>
