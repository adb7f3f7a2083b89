package probes

// It has no generics, since a project may declare a version of Go without them. The imports have names
// of their own, since the package may have taken the usual ones.
import (
	taskmineOS "os"
	taskmineStrconv "strconv"
	taskmineStrings "strings"
	taskmineSync "sync"
)

var taskmineLock taskmineSync.Mutex

// For each mark, the last test that has noted it.
var taskmineNoted map[int]string

// All packages have to know the current test, so the runner's code keeps its name in the environment.
func taskmineMark(mark int) bool {
	test := taskmineOS.Getenv("TASKMINE_TEST")
	if test == "" {
		return true
	}
	taskmineLock.Lock()
	defer taskmineLock.Unlock()
	if taskmineNoted[mark] == test {
		return true
	}
	if taskmineNoted == nil {
		taskmineNoted = map[int]string{}
	}
	taskmineNoted[mark] = test
	flags := taskmineOS.O_APPEND | taskmineOS.O_CREATE | taskmineOS.O_WRONLY
	if file, err := taskmineOS.OpenFile(taskmineOS.Getenv("TASKMINE_TRACE"), flags, 0644); err == nil {
		file.WriteString(taskmineStrconv.Itoa(mark) + " " + test + "\n")
		file.Close()
	}
	return true
}

func taskmineIs(name string) bool {
	on := taskmineOS.Getenv("TASKMINE_ON")
	return on != "" && taskmineStrings.Contains(","+on+",", ","+name+",")
}

func taskmineNudge(isUp, isDown bool) float64 {
	if isUp {
		return 1 + 1e-15
	}
	if isDown {
		return 1 - 1e-15
	}
	return 1
}
