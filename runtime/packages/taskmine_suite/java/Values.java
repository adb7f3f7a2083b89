package taskmine;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** How a check shows a value. */
final class Values {
  private static final int MAX_DEPTH = 12;
  private static final String OPAQUE = "<an object>";

  private Values() {}

  static String text(Object value, int depth) {
    if (depth > MAX_DEPTH) {
      return OPAQUE;
    }
    if (value == null || value instanceof Number || value instanceof Boolean) {
      return String.valueOf(value).replace('E', 'e');
    }
    if (value instanceof CharSequence || value instanceof Character) {
      return quoted(value.toString());
    }
    if (value instanceof Enum) {
      return ((Enum<?>) value).name();
    }
    if (value instanceof Optional) {
      return "Optional[" + text(((Optional<?>) value).orElse(null), depth + 1) + "]";
    }
    if (value instanceof Map || value instanceof Collection || value.getClass().isArray()) {
      return items(value, depth + 1);
    }
    boolean isValue = value instanceof Class || declares(value, "equals", Object.class);
    return isValue && declares(value, "toString") ? quoted(value.toString()) : OPAQUE;
  }

  /** Maps and sets are sorted, since their order is the solution's to choose. */
  private static String items(Object holder, int depth) {
    List<String> items = new ArrayList<>();
    if (holder instanceof Map) {
      ((Map<?, ?>) holder)
          .forEach((key, value) -> items.add(text(key, depth) + ": " + text(value, depth)));
    } else if (holder instanceof Collection) {
      ((Collection<?>) holder).forEach(item -> items.add(text(item, depth)));
    } else {
      for (int at = 0; at < Array.getLength(holder); at++) {
        items.add(text(Array.get(holder, at), depth));
      }
    }
    if (holder instanceof Map || holder instanceof Set) {
      Collections.sort(items);
      return "{" + String.join(", ", items) + "}";
    }
    return items.toString();
  }

  private static boolean declares(Object value, String method, Class<?>... parameters) {
    try {
      return value.getClass().getMethod(method, parameters).getDeclaringClass() != Object.class;
    } catch (NoSuchMethodException error) {
      return false;
    }
  }

  private static String quoted(String text) {
    StringBuilder quoted = new StringBuilder("\"");
    for (char letter : text.toCharArray()) {
      int escape = "\"\\\n\r\t".indexOf(letter);
      if (escape >= 0) {
        quoted.append('\\').append("\"\\nrt".charAt(escape));
      } else if (Character.isISOControl(letter)) {
        quoted.append(String.format("\\u%04x", (int) letter));
      } else {
        quoted.append(letter);
      }
    }
    return quoted.append('"').toString();
  }
}
