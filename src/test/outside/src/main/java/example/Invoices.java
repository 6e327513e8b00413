package example;

import dev.secondwind.SecondWindHeaders;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.messaging.handler.annotation.Header;

@SpringBootApplication
public class Invoices {

    public static void main(String[] arguments) {
        SpringApplication.run(Invoices.class, arguments);
    }

    @RabbitListener(queues = "invoices")
    void bill(String invoice, @Header(SecondWindHeaders.ATTEMPT) int attempt) {
        System.out.println("Attempt " + attempt);
        throw new IllegalStateException("Cannot bill " + invoice);
    }
}
