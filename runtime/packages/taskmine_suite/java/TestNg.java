package taskmine;

import org.testng.ITestNGListener;
import org.testng.ITestResult;
import org.testng.TestListenerAdapter;
import org.testng.TestNG;

/** TestNG. */
public final class TestNg extends TestListenerAdapter {
  public static void run(Class<?> testClass) {
    TestNG framework = new TestNG(false);
    framework.setVerbose(0);
    framework.setTestClasses(new Class<?>[] {testClass});
    ITestNGListener listener = new TestNg();
    framework.addListener(listener);
    framework.run();
  }

  @Override
  public void onTestStart(ITestResult test) {
    Launcher.started(test.getTestClass().getName(), test.getMethod().getMethodName());
  }

  @Override
  public void onTestSuccess(ITestResult test) {
    Launcher.ended(null);
  }

  @Override
  public void onTestFailure(ITestResult test) {
    Launcher.ended(test.getThrowable() == null ? new AssertionError() : test.getThrowable());
  }

  @Override
  public void onTestSkipped(ITestResult test) {
    Launcher.skipped();
  }
}
