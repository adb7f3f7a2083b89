package observer

// It has no generics, since a project may declare a version of Go without them. The imports have names
// of their own, since the package may have taken the usual ones.
import (
	taskmineFmt "fmt"
	taskmineOS "os"
	taskmineReflect "reflect"
	taskmineRuntime "runtime"
	taskmineDebug "runtime/debug"
	taskmineSort "sort"
	taskmineStrconv "strconv"
	taskmineStrings "strings"
	taskmineTesting "testing"
	taskmineTime "time"
)

// Tells the trace which test is running.
func taskmineEnter(name string) {
	if taskmineOS.Getenv("TASKMINE_TRACE") != "" {
		taskmineOS.Setenv("TASKMINE_TEST", name)
	}
}

// A test defers the result, so that a panic fails that test and not the whole package.
func taskmineWatch(t *taskmineTesting.T) func() {
	taskmineEnter(t.Name())
	return func() {
		if cause := recover(); cause != nil {
			t.Errorf("panic: %v", cause)
		}
		if slash := taskmineStrings.LastIndex(t.Name(), "/"); slash > 0 {
			taskmineEnter(t.Name()[:slash])
		}
	}
}

type taskmineProgram func(show func(...interface{}), showError func(func()))

// Runs the program of a check, and appends what it shows to a file. It knows no expected answer.
func taskmineObserve(name string, program taskmineProgram) {
	taskmineDebug.SetMaxStack(64 << 20)
	taskmineEnter("check_" + name)
	taskmineAppend(name + "\n")
	line := taskmineAnswers(program)
	// The order of a map changes from run to run, though only one time in eight for a small one.
	repeats, _ := taskmineStrconv.Atoi(taskmineOS.Getenv("TASKMINE_REPEATS"))
	for count := 0; count < repeats; count++ {
		if taskmineAnswers(program) != line {
			line = taskmineFmt.Sprintf(" x%x", "stops early with chance")
			break
		}
	}
	taskmineAppend(name + " =" + line + "\n")
}

func taskmineAnswers(program taskmineProgram) (line string) {
	// While checks are made and tried, many programs hang.
	if seconds, err := taskmineStrconv.Atoi(taskmineOS.Getenv("TASKMINE_PROGRAM_SECONDS")); err == nil {
		limit := taskmineTime.Duration(seconds) * taskmineTime.Second
		defer taskmineTime.AfterFunc(limit, func() { taskmineOS.Exit(1) }).Stop()
	}
	count := 0
	answer := func(text string) {
		if count++; count <= 200 {
			line += taskmineFmt.Sprintf(" x%.9000x", text)
		}
	}
	defer func() {
		if cause := recover(); cause != nil {
			answer(taskmineFmt.Sprintf("stops early with a panic: %v", cause))
		}
	}()
	show := func(values ...interface{}) {
		for _, value := range values {
			answer(taskmineText(taskmineReflect.ValueOf(value), 0))
		}
	}
	showError := func(action func()) {
		defer func() {
			if cause := recover(); cause != nil {
				if _, isAccident := cause.(taskmineRuntime.Error); isAccident {
					answer("stops early with a fault of the runtime")
				} else {
					answer("raises a panic")
				}
			}
		}()
		action()
		answer("no error")
	}
	program(show, showError)
	return line
}

func taskmineAppend(line string) {
	flags := taskmineOS.O_APPEND | taskmineOS.O_CREATE | taskmineOS.O_WRONLY
	if file, err := taskmineOS.OpenFile(taskmineOS.Getenv("TASKMINE_ANSWERS"), flags, 0644); err == nil {
		file.WriteString(line)
		file.Close()
	}
}

// An error's message and the private fields behind a pointer are left to the solution.
func taskmineText(value taskmineReflect.Value, depth int) string {
	kind := value.Kind()
	isReference := kind == taskmineReflect.Ptr || kind == taskmineReflect.Interface
	if !value.IsValid() || isReference && value.IsNil() {
		return "nil"
	}
	if depth > 12 {
		return "<an object>"
	}
	if value.Type().Implements(taskmineReflect.TypeOf((*error)(nil)).Elem()) {
		return "an error"
	}
	if value.CanInterface() {
		if printable, ok := value.Interface().(taskmineFmt.Stringer); ok {
			return taskmineStrconv.Quote(printable.String())
		}
	}
	switch kind {
	case taskmineReflect.Ptr, taskmineReflect.Interface:
		if kind == taskmineReflect.Ptr && taskmineHasPrivateFields(value.Type().Elem()) {
			return "<an object>"
		}
		return taskmineText(value.Elem(), depth+1)
	case taskmineReflect.String:
		return taskmineStrconv.Quote(value.String())
	case taskmineReflect.Slice, taskmineReflect.Array, taskmineReflect.Map, taskmineReflect.Struct:
		return taskmineItems(value, depth+1)
	case taskmineReflect.Func, taskmineReflect.Chan, taskmineReflect.UnsafePointer, taskmineReflect.Uintptr:
		return "<an object>"
	}
	return taskmineFmt.Sprint(value)
}

func taskmineItems(value taskmineReflect.Value, depth int) string {
	var items []string
	switch value.Kind() {
	case taskmineReflect.Map:
		for _, key := range value.MapKeys() {
			items = append(items, taskmineText(key, depth)+": "+taskmineText(value.MapIndex(key), depth))
		}
		taskmineSort.Strings(items)
	case taskmineReflect.Struct:
		for at := 0; at < value.NumField(); at++ {
			items = append(items, value.Type().Field(at).Name+": "+taskmineText(value.Field(at), depth))
		}
	default:
		if value.Kind() == taskmineReflect.Slice && value.Type().Elem().Kind() == taskmineReflect.Uint8 {
			return taskmineStrconv.Quote(string(value.Bytes()))
		}
		for at := 0; at < value.Len(); at++ {
			items = append(items, taskmineText(value.Index(at), depth))
		}
		return "[" + taskmineStrings.Join(items, ", ") + "]"
	}
	return "{" + taskmineStrings.Join(items, ", ") + "}"
}

func taskmineHasPrivateFields(form taskmineReflect.Type) bool {
	for at := 0; form.Kind() == taskmineReflect.Struct && at < form.NumField(); at++ {
		if form.Field(at).PkgPath != "" {
			return true
		}
	}
	return false
}
