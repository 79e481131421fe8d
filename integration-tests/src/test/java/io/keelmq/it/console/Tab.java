package io.keelmq.it.console;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;

import com.microsoft.playwright.Locator;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.options.AriaRole;
import com.microsoft.playwright.options.ColorScheme;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** One visitor of the console, who finds things by what they say. */
final class Tab implements AutoCloseable {
    final Page page;

    /** Script errors, breaches of the content security policy, and dialogs, which only an injected script would open. */
    final List<String> faults = new ArrayList<>();

    Tab(Page page) {
        this.page = page;
        page.setDefaultTimeout(Chromium.PATIENCE_MILLIS);
        page.onPageError(faults::add);
        page.onDialog(dialog -> {
            faults.add("a dialog: " + dialog.message());
            dialog.dismiss();
        });
        page.onConsoleMessage(message -> {
            if (message.text().contains("Content Security Policy")) {
                faults.add(message.text());
            }
        });
    }

    Tab go(String path) {
        page.navigate(path);
        return this;
    }

    Tab logIn(String user, String secret) {
        return fill("User", user).fill("Secret", secret).press("Log in");
    }

    Tab fill(String label, String text) {
        page.getByLabel(label, new Page.GetByLabelOptions().setExact(true)).fill(text);
        return this;
    }

    Tab choose(String name, String option) {
        page.locator("select[name=" + name + "]").selectOption(option);
        return this;
    }

    /** Presses a button that leads to another page, and waits for that. */
    Tab press(String button) {
        return leaveBy(page.getByRole(
                AriaRole.BUTTON, new Page.GetByRoleOptions().setName(button).setExact(true)));
    }

    Tab follow(String link) {
        return leaveBy(page.getByRole(
                        AriaRole.LINK, new Page.GetByRoleOptions().setName(link).setExact(true))
                .first());
    }

    /** Waits until the page says all of these. */
    Tab sees(String... texts) {
        for (String text : texts) {
            assertThat(page.locator("main")).containsText(text);
        }
        return this;
    }

    List<String> texts(String selector) {
        return page.locator(selector).allTextContents();
    }

    /** Saves the page in light, dark and narrow. Returns by how many pixels it is too wide for the narrow window. */
    int photograph(String name) {
        Path folder = Path.of("target/console-screenshots");
        for (ColorScheme scheme : List.of(ColorScheme.DARK, ColorScheme.LIGHT)) {
            page.emulateMedia(new Page.EmulateMediaOptions().setColorScheme(scheme));
            page.reload();
            page.screenshot(new Page.ScreenshotOptions()
                    .setFullPage(true)
                    .setPath(folder.resolve(name + "-" + scheme.name().toLowerCase(Locale.ROOT) + ".png")));
        }
        page.setViewportSize(390, 800);
        page.reload();
        page.screenshot(new Page.ScreenshotOptions().setFullPage(true).setPath(folder.resolve(name + "-narrow.png")));
        int excess = (Integer) page.evaluate("document.documentElement.scrollWidth - innerWidth");
        page.setViewportSize(1360, 900);
        return excess;
    }

    @Override
    public void close() {
        page.context().close();
    }

    /** By keyboard, so that every job is also shown to need no mouse. */
    private Tab leaveBy(Locator control) {
        page.locator("html").evaluate("html => html.dataset.left = 'yes'");
        control.press("Enter");
        assertThat(page.locator("html:not([data-left]) main")).isVisible();
        page.waitForLoadState();
        return this;
    }
}
