<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <!-- Stack traces would bury the walkthrough. They are in the file. -->
    <encoder><pattern>%d{HH:mm:ss.SSS}  %-14logger{0} %replace(%msg){'(?s)\R.*', ''}%n%nopex</pattern></encoder>
  </appender>
  <appender name="file" class="ch.qos.logback.core.FileAppender">
    <file>target/demo/demo.log</file>
    <append>false</append>
    <encoder><pattern>%d %-5level [%thread] %logger{30} %msg%n</pattern></encoder>
  </appender>
  <logger name="dev.secondwind"><appender-ref ref="console"/></logger>
  <root level="INFO"><appender-ref ref="file"/></root>
</configuration>
