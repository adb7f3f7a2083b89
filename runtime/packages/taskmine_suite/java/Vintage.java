package taskmine;

import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** JUnit 3 and 4. */
public final class Vintage extends RunListener {
  public static void run(Class<?> testClass) {
    JUnitCore core = new JUnitCore();
    core.addListener(new Vintage());
    core.run(testClass);
  }

  @Override
  public void testStarted(Description test) {
    Launcher.started(test.getClassName(), test.getMethodName());
  }

  @Override
  public void testFailure(Failure failure) {
    Launcher.ended(failure.getException());
  }

  @Override
  public void testAssumptionFailure(Failure failure) {
    Launcher.skipped();
  }

  @Override
  public void testFinished(Description test) {
    Launcher.ended(null);
  }
}
