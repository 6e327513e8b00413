package dev.secondwind.demo.shop;

import org.springframework.amqp.support.converter.JacksonJsonMessageConverter;
import org.springframework.amqp.support.converter.MessageConverter;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

@SpringBootApplication
public class Shop {

    @Bean
    MessageConverter json() {
        return new JacksonJsonMessageConverter(Order.class.getPackageName());
    }
}
