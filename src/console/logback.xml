<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d{HH:mm:ss}  %msg%n%ex{short}</pattern></encoder>
  </appender>
  <logger name="dev.secondwind" level="INFO"/>
  <logger name="org.springframework" level="ERROR"/>
  <root level="WARN"><appender-ref ref="console"/></root>
</configuration>
