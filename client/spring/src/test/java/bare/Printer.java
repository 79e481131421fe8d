package bare;

import io.keelmq.spring.KeelListener;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** An application with nothing but the starter, whose main method returns. */
@SpringBootApplication
public class Printer {
    @KeelListener(topics = "invoices", group = "printer")
    void print(String invoice) {
        System.out.println("shop: " + invoice);
    }

    public static void main(String[] arguments) {
        SpringApplication.run(Printer.class, arguments);
    }
}
