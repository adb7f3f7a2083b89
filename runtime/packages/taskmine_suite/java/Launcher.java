package taskmine;

import java.io.IOException;
import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Runs each named test class under its frameworks, and writes one line for each test. */
public final class Launcher {
  private static final Map<String, Integer> INVOCATIONS = new HashMap<>();
  private static final Set<String> WATCHED = new TreeSet<>();
  private static String current = "";
  private static String title;

  private Launcher() {}

  public static void main(String[] classNames) throws IOException {
    WATCHED.addAll(Files.readAllLines(Path.of(System.getenv("TASKMINE_WATCHED"))));
    for (String name : classNames) {
      current = name;
      Probe.append("TASKMINE_REPORT", name + "\n");
      Probe.enter(name, "");
      try {
        Class<?> testClass = Class.forName(name, false, Launcher.class.getClassLoader());
        // Only the frameworks that the project has were compiled.
        for (String framework : frameworks(testClass, new TreeSet<>())) {
          Class.forName("taskmine." + framework)
              .getMethod("run", Class.class)
              .invoke(null, testClass);
        }
      } catch (ReflectiveOperationException | LinkageError error) {
        error.printStackTrace();
      }
    }
    Probe.enter("", "");
    // A test may have left threads behind.
    Runtime.getRuntime().halt(0);
  }

  /** Invocations are told apart by their number, since a display name may print an object. */
  static void started(String className, String method) {
    title = null;
    if (method != null && (className + "$").startsWith(current + "$")) {
      String inner = (className + "$").substring(current.length() + 1).replace('$', '.');
      title = inner + method.split("[\\[(]")[0] + "()";
      int number = INVOCATIONS.merge(current + title, 1, Integer::sum);
      title += number > 1 ? "[" + number + "]" : "";
      Probe.enter(current, title);
    }
  }

  /** The first ending of a test counts. {@code failure} is null for one that passed. */
  static void ended(Throwable failure) {
    if (title != null) {
      String message =
          failure == null ? "" : failure.toString().replaceAll("[\\s\\p{Cntrl}]+", " ");
      Probe.append("TASKMINE_REPORT", current + "\t" + title + "\t" + message + "\n");
      if (failure != null && WATCHED.contains(current + "::" + title)) {
        Probe.append("TASKMINE_REPORT", "!\n");
        Runtime.getRuntime().halt(0);
      }
    }
    skipped();
  }

  static void skipped() {
    title = null;
    Probe.enter(current, "");
  }

  private static Set<String> frameworks(Class<?> testClass, Set<String> found) {
    for (Class<?> type = testClass; type != null; type = type.getSuperclass()) {
      List<Annotation> annotations = new ArrayList<>(Arrays.asList(type.getDeclaredAnnotations()));
      for (Method method : type.getDeclaredMethods()) {
        annotations.addAll(Arrays.asList(method.getDeclaredAnnotations()));
      }
      found.add(framework(type.getName()));
      annotations.forEach(each -> found.add(framework(each.annotationType().getName())));
    }
    for (Class<?> inner : testClass.getDeclaredClasses()) {
      if (!testClass.isAssignableFrom(inner) && !inner.isAssignableFrom(testClass)) {
        frameworks(inner, found);
      }
    }
    found.remove("");
    return found;
  }

  private static String framework(String name) {
    if (name.startsWith("org.junit.jupiter.")) {
      return "Jupiter";
    }
    if (name.equals("org.testng.annotations.Test")) {
      return "TestNg";
    }
    boolean isVintage = name.equals("org.junit.Test") || name.equals("junit.framework.TestCase");
    return isVintage ? "Vintage" : "";
  }
}
