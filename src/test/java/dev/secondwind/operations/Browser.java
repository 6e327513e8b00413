package dev.secondwind.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.secondwind.rig.Waiting;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.logging.Level;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.remote.RemoteWebDriver;
import org.springframework.util.FileSystemUtils;

/** Headless Chromium from the PATH, which can reach only loopback. The test is skipped where there is none. */
final class Browser implements AutoCloseable {

    private final ChromeDriverService service;
    final RemoteWebDriver driver;

    private final Path downloads;

    Browser() throws IOException {
        File binary = find("chromium", "chromium-browser", "google-chrome");
        File chromedriver = find("chromedriver");
        downloads = Files.createTempDirectory("downloads");
        ChromeOptions options = new ChromeOptions()
                .setBinary(binary)
                .setExperimentalOption(
                        "prefs",
                        Map.of(
                                "download.default_directory",
                                downloads.toString(),
                                "profile.default_content_setting_values.automatic_downloads",
                                1))
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--disable-dev-shm-usage",
                        "--window-size=1280,1000",
                        "--disable-quic",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--no-proxy-server",
                        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        if (System.getProperty("user.name").equals("root")) {
            options.addArguments("--no-sandbox");
        }
        service = new ChromeDriverService.Builder()
                .usingDriverExecutable(chromedriver)
                .usingAnyFreePort()
                .build();
        service.start();
        try {
            driver = new RemoteWebDriver(service.getUrl(), options, false);
        } catch (RuntimeException e) {
            service.stop();
            throw e;
        }
    }

    /** Waits until the page shows all of these. */
    void sees(String... texts) {
        Waiting.await("the page").untilAsserted(() -> assertThat(text()).contains(texts));
    }

    /** As it is rendered. Selenium's own getText takes long over a table. */
    String text() {
        return (String) driver.executeScript("return document.body.innerText");
    }

    void awaitNoDialog() {
        Waiting.await("the dialog to close")
                .until(() -> driver.findElements(By.tagName("dialog")).isEmpty());
    }

    void tick(String... ids) {
        for (String id : ids) {
            use(By.cssSelector("[aria-label='Select %s']".formatted(id)), box -> box.sendKeys(Keys.SPACE));
        }
    }

    /** Waits until a download of this name is complete. */
    Path download(String name) {
        return Waiting.await("the download " + name)
                .until(() -> downloads.resolve(name), file -> file.toFile().length() > 0);
    }

    String[] downloads() {
        return downloads.toFile().list();
    }

    /** Gives the page this much room. A window cannot be as narrow as a phone. */
    void resize(int width, int height) {
        Http.Answer answer = new Http(service.getUrl() + "/session/" + driver.getSessionId())
                .post("/goog/cdp/execute", """
                {"cmd": "Emulation.setDeviceMetricsOverride",
                 "params": {"width": %d, "height": %d, "deviceScaleFactor": 1, "mobile": true}}""".formatted(width, height));
        assertThat(answer.status()).as(answer.text()).isEqualTo(200);
    }

    /** Presses Enter on the link or button with this label, in the open dialog if there is one. */
    void press(String label) {
        String control =
                "*[(self::a or self::button) and (normalize-space()='%1$s' or @aria-label='%1$s')]".formatted(label);
        use(
                By.xpath("//dialog//%1$s | //body[not(dialog)]//%1$s".formatted(control)),
                element -> element.sendKeys(Keys.ENTER));
    }

    void type(String name, CharSequence... keys) {
        use(By.name(name), element -> {
            element.clear();
            element.sendKeys(keys);
        });
    }

    /** The page repaints as counts change, so an element can be gone by the time that it is used. */
    void use(By which, Consumer<WebElement> action) {
        Waiting.await(which.toString())
                .ignoreExceptionsInstanceOf(WebDriverException.class)
                .untilAsserted(() -> action.accept(driver.findElement(which)));
    }

    /** Script errors, and whatever the content security policy blocked. */
    List<String> errors() {
        return driver.manage().logs().get("browser").getAll().stream()
                .filter(entry -> entry.getLevel().equals(Level.SEVERE))
                .map(LogEntry::getMessage)
                .toList();
    }

    /** Into the build's screenshots folder. */
    void screenshot(String name) throws IOException {
        Path folder = Files.createDirectories(Path.of(System.getProperty("build.folder", "target"), "screenshots"));
        Files.write(folder.resolve(name + ".png"), driver.getScreenshotAs(OutputType.BYTES));
    }

    @Override
    public void close() throws IOException {
        try {
            driver.quit();
        } finally {
            service.stop();
            FileSystemUtils.deleteRecursively(downloads);
        }
    }

    private static File find(String... names) {
        return Stream.of(names)
                .flatMap(name -> Stream.of(System.getenv("PATH").split(File.pathSeparator))
                        .map(folder -> new File(folder, name)))
                .filter(File::canExecute)
                .findFirst()
                .orElseGet(() -> Assumptions.abort(names[0] + " is not on the PATH"));
    }
}
