<configuration>
  <!-- Tests provoke failures all the time, so the log stays off the console. Maven passes the build folder. -->
  <appender name="file" class="ch.qos.logback.core.FileAppender">
    <file>${build.folder:-target}/test.log</file>
    <append>false</append>
    <encoder><pattern>%d{HH:mm:ss.SSS} %-5level [%thread] %logger{30} %msg%n</pattern></encoder>
  </appender>
  <appender name="memory" class="dev.secondwind.support.Logs$Appender"/>
  <root level="INFO">
    <appender-ref ref="file"/>
    <appender-ref ref="memory"/>
  </root>
</configuration>
