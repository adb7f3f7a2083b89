package taskmine;

import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** JUnit 5. */
public final class Jupiter implements TestExecutionListener {
  private static final org.junit.platform.launcher.Launcher PLATFORM = LauncherFactory.create();

  public static void run(Class<?> testClass) {
    LauncherDiscoveryRequestBuilder request =
        LauncherDiscoveryRequestBuilder.request()
            .selectors(DiscoverySelectors.selectClass(testClass))
            .filters(EngineFilter.includeEngines("junit-jupiter"))
            .configurationParameter("junit.jupiter.execution.parallel.enabled", "false");
    PLATFORM.execute(request.build(), new Jupiter());
  }

  @Override
  public void executionStarted(TestIdentifier test) {
    Object source = test.getSource().orElse(null);
    if (test.isTest() && source instanceof MethodSource) {
      MethodSource method = (MethodSource) source;
      Launcher.started(method.getClassName(), method.getMethodName());
    }
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
      Launcher.skipped();
    } else if (test.isTest()) {
      Launcher.ended(result.getThrowable().orElse(null));
    }
  }
}
