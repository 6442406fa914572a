//go:build go1.18

// Package reviewrunworker runs scenarios inside a test binary, one for each line of its input.
//
// It imports only what the testing package does, since any other package would have to be compiled in each review.
package reviewrunworker

import (
	"fmt"
	"os"
	"reflect"
	"runtime"
	"sort"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode/utf8"
)

const (
	hangTime = 2 * time.Second
	// For code that waits, and so uses no processor time.
	waitTime    = 20 * time.Second
	mostParts   = 150
	mostItems   = 30
	mostDepth   = 4
	longestText = 3000
)

// Run is one run of one scenario.
type Run struct {
	module      string
	row         int
	isRecording bool
	// The words of each value to use, by its hook.
	values   map[int][]string
	rowCount int
	watched  []variable
	// The items of these are in JSON.
	holes []string
	rows  map[int]string
	parts []string
}

type variable struct {
	name  string
	value reflect.Value
}

// These end a run early.
type (
	unfit   struct{}
	refused struct{}
)

var (
	errorType    = reflect.TypeOf((*error)(nil)).Elem()
	stringerType = reflect.TypeOf((*fmt.Stringer)(nil)).Elem()
	durationType = reflect.TypeOf(time.Duration(0))
)

// Serve answers each line of the input with a line of probes, processor time and ending.
func Serve(module string, scenarios map[int]func(*Run)) {
	input, _ := os.ReadFile(os.Getenv("REVIEWRUN_INPUT"))
	output, _ := os.Create(os.Getenv("REVIEWRUN_OUTPUT"))
	trace, _ := os.OpenFile(os.Getenv("REVIEWRUN_TRACE"), os.O_RDWR, 0)
	fmt.Fprintln(output, "ready")
	clock := &clock{}
	clock.restart()
	go clock.watch(output)
	hits := make([]byte, 1<<20)
	for _, line := range strings.Split(string(input), "\n") {
		scenario, run := parse(line)
		run.module = module
		// The probes have this file mapped, so it must keep its size.
		length, _ := trace.ReadAt(hits, 0)
		_, _ = trace.WriteAt(make([]byte, length), 0)
		clock.restart()
		ending := run.play(scenarios[scenario])
		length, _ = trace.ReadAt(hits, 0)
		var probes []string
		for probe, hit := range hits[:length] {
			if hit != 0 {
				probes = append(probes, strconv.Itoa(probe))
			}
		}
		clock.Lock()
		fmt.Fprintf(output, "%s\t%d\t%s\n", strings.Join(probes, ","), (cpuTime() - clock.cpu).Microseconds(), ending)
		clock.Unlock()
	}
	clock.Lock()
}

type clock struct {
	sync.Mutex
	cpu  time.Duration
	wall time.Time
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (c *clock) restart() {
	c.Lock()
	defer c.Unlock()
	c.cpu, c.wall = cpuTime(), time.Now()
}

func (c *clock) watch(output *os.File) {
	for range time.Tick(100 * time.Millisecond) {
		c.Lock()
		used := cpuTime() - c.cpu
		if used > hangTime {
			fmt.Fprintf(output, "\t%d\t\"hang\"\nstopped\n", used.Microseconds())
			os.Exit(1)
		}
		if used < hangTime/10 && time.Since(c.wall) > waitTime {
			fmt.Fprint(output, "\t0\t\"unfit\"\nstopped\n")
			os.Exit(1)
		}
		c.Unlock()
	}
}

// A line is `record` or `run`, the scenario and the row, then after each tab a hook and its value.
func parse(line string) (int, *Run) {
	fields := strings.Split(line, "\t")
	head := strings.Split(fields[0], " ")
	run := &Run{isRecording: head[0] == "record", row: number(head[2])}
	run.values, run.rows = map[int][]string{}, map[int]string{}
	for _, field := range fields[1:] {
		words := strings.Split(field, " ")
		run.values[number(words[0])] = words[1:]
	}
	return number(head[1]), run
}

func number(word string) int {
	value, _ := strconv.Atoi(word)
	return value
}

func (r *Run) play(scenario func(*Run)) (ending string) {
	defer func() {
		reason := recover()
		_, isAccident := reason.(runtime.Error)
		switch {
		case r.isRecording:
			ending = r.recording()
		case reason == nil:
			ending = r.result(false)
		case reason == refused{}:
			ending = r.result(true)
		case reason == unfit{}:
			ending = `"unfit"`
		default:
			message := quoted(fmt.Sprint(reason))
			ending = fmt.Sprintf(`{"raised":{"kind":"panic","message":%s,"deliberate":%t}}`, message, !isAccident)
		}
	}()
	scenario(r)
	return ""
}

func (r *Run) recording() string {
	var rows []string
	for hook, row := range r.rows {
		rows = append(rows, fmt.Sprintf(`"%d":%s`, hook, row))
	}
	holes := strings.Join(r.holes, ",")
	return fmt.Sprintf(`{"holes":[%s],"rows":{%s},"rowCount":%d}`, holes, strings.Join(rows, ","), r.rowCount)
}

// quoted gives a text in JSON.
func quoted(text string) string {
	var json strings.Builder
	for _, character := range text {
		if character < ' ' || character == '"' || character == '\\' {
			fmt.Fprintf(&json, `\u%04x`, character)
		} else {
			json.WriteRune(character)
		}
	}
	return `"` + json.String() + `"`
}

// Call gives a function that varies the plain ones of its arguments, and then calls f. A hook of 0 is none.
func Call[F any](r *Run, f F, isSpread bool, hooks ...int) F {
	function := reflect.ValueOf(f)
	kind := function.Type()
	return reflect.MakeFunc(kind, func(arguments []reflect.Value) []reflect.Value {
		fixed := len(arguments)
		if kind.IsVariadic() && !isSpread {
			fixed--
			for index := 0; index < arguments[fixed].Len() && fixed+index < len(hooks); index++ {
				item := arguments[fixed].Index(index)
				item.Set(r.vary(hooks[fixed+index], item))
			}
		}
		for index := 0; index < fixed && index < len(hooks); index++ {
			arguments[index] = r.vary(hooks[index], arguments[index])
		}
		if kind.IsVariadic() {
			return function.CallSlice(arguments)
		}
		return function.Call(arguments)
	}).Interface().(F)
}

// Vary gives the input's value for this hook, if it has one.
func Vary[T any](r *Run, hook int, value T) T {
	own := reflect.ValueOf(&value).Elem()
	own.Set(r.vary(hook, own))
	return value
}

// Row gives the index of this run's row in a table of that length.
func Row(r *Run, hook int, length int) int {
	if length == 0 {
		panic(unfit{})
	}
	if length > r.rowCount {
		r.rowCount = length
	}
	r.rows[hook] = quoted(strconv.Itoa(r.row % length))
	return r.row % length
}

// Key gives the key of this run's row in a table that is a map.
func Key[M ~map[K]V, K comparable, V any](r *Run, hook int, table M) K {
	var keys []K
	for key := range table {
		keys = append(keys, key)
	}
	sort.Slice(keys, func(a, b int) bool { return fmt.Sprint(keys[a]) < fmt.Sprint(keys[b]) })
	key := keys[Row(r, hook, len(keys))]
	r.rows[hook] = quoted(fmt.Sprintf("%#v", key))
	return key
}

// Watch has the variable compared when the run ends.
func (r *Run) Watch(name string, pointer any) {
	r.watched = append(r.watched, variable{name, reflect.ValueOf(pointer).Elem()})
}

// StopAt ends the run if the variable is an error that is set: the results beside it then mean nothing.
func (r *Run) StopAt(pointer any) {
	if err, isError := pointer.(*error); isError && *err != nil {
		panic(refused{})
	}
}

func (r *Run) vary(hook int, value reflect.Value) reflect.Value {
	inner := value
	if inner.Kind() == reflect.Interface && !inner.IsNil() {
		inner = inner.Elem()
	}
	if hook == 0 || !isPlain(inner.Type()) {
		return value
	}
	if r.isRecording {
		if described := describe(inner); described != "" {
			r.holes = append(r.holes, fmt.Sprintf(`{"hook":%d,"type":"%s","value":%s}`, hook, inner.Type(), described))
		}
	}
	words, isGiven := r.values[hook]
	if !isGiven {
		return value
	}
	varied := reflect.New(inner.Type()).Elem()
	read(words, varied)
	return varied
}

// A named type may be an enumeration, of which a caller passes only the named values.
func isPlain(kind reflect.Type) bool {
	if kind.PkgPath() != "" {
		return kind == durationType
	}
	return isBasic(kind) || kind.Kind() == reflect.Slice && isPlain(kind.Elem())
}

func isBasic(kind reflect.Type) bool {
	own := kind.Kind()
	return own == reflect.String || reflect.Bool <= own && own <= reflect.Float64 && own != reflect.Uintptr
}

func isText(kind reflect.Type) bool {
	return kind.Kind() == reflect.String || kind.Kind() == reflect.Slice && kind.Elem().Kind() == reflect.Uint8
}

// read sets the target from the first words, and gives the others.
func read(words []string, target reflect.Value) []string {
	tag, word, rest := words[0], words[1], words[2:]
	kind := target.Type()
	var err error
	switch {
	case tag == "bool" && kind.Kind() == reflect.Bool:
		target.SetBool(word == "true")
	case tag == "text" && isText(kind):
		var text string
		_, _ = fmt.Sscanf(word, "%x", &text)
		target.Set(reflect.ValueOf(text).Convert(kind))
	case tag == "list" && kind.Kind() == reflect.Slice && !isText(kind):
		target.Set(reflect.MakeSlice(kind, number(word), number(word)))
		for index := 0; index < target.Len(); index++ {
			rest = read(rest, target.Index(index))
		}
	case tag == "int" && target.CanInt():
		var value int64
		value, err = strconv.ParseInt(word, 10, kind.Bits())
		target.SetInt(value)
	case tag == "int" && target.CanUint():
		var value uint64
		value, err = strconv.ParseUint(word, 10, kind.Bits())
		target.SetUint(value)
	case (tag == "float" || tag == "int") && target.CanFloat():
		var value float64
		value, err = strconv.ParseFloat(word, kind.Bits())
		target.SetFloat(value)
	default:
		panic(unfit{})
	}
	if err != nil {
		panic(unfit{})
	}
	return rest
}

// describe gives a basic value, or a slice of such, in the reviewer's form. It is empty for what that cannot hold.
func describe(value reflect.Value) string {
	switch {
	case value.Kind() == reflect.Bool:
		return fmt.Sprintf(`{"bool":%t}`, value.Bool())
	case value.CanInt():
		return fmt.Sprintf(`{"int":%d}`, value.Int())
	case value.CanUint():
		return fmt.Sprintf(`{"int":%d}`, value.Uint())
	case value.CanFloat():
		return `{"float":"` + strconv.FormatFloat(value.Float(), 'g', -1, value.Type().Bits()) + `"}`
	case isText(value.Type()):
		text := value.String()
		if value.Kind() == reflect.Slice {
			text = string(value.Bytes())
		}
		if len(text) > longestText || !utf8.ValidString(text) {
			return ""
		}
		return `{"text":` + quoted(text) + `}`
	}
	var items []string
	for index := 0; index < value.Len(); index++ {
		item := describe(value.Index(index))
		if item == "" || index > mostParts {
			return ""
		}
		items = append(items, item)
	}
	return `{"items":["list",[` + strings.Join(items, ",") + `]]}`
}

// Errors come first, since they explain the other differences.
func (r *Run) result(isRefused bool) string {
	for _, each := range r.watched {
		if each.value.Type() == errorType {
			r.observe(each.name, each.value, 0)
		}
	}
	for index := len(r.watched) - 1; index >= 0 && !isRefused; index-- {
		if each := r.watched[index]; each.value.Type() != errorType {
			r.observe(each.name, each.value, 0)
		}
	}
	return `{"returned":{"object":["",[` + strings.Join(r.parts, ",") + `]]}}`
}

func (r *Run) add(code string, value any) {
	if described := describe(reflect.ValueOf(value)); described != "" {
		r.parts = append(r.parts, "["+quoted(code)+","+described+"]")
	}
}

// observe adds what a caller can see of a value, each part under the code that gets it.
func (r *Run) observe(code string, value reflect.Value, depth int) {
	if depth > mostDepth || len(r.parts) > mostParts {
		return
	}
	// A method may panic on what it was not made for.
	defer func() { _ = recover() }()
	kind := value.Type()
	canBeNil := kind.Kind() == reflect.Pointer || kind.Kind() == reflect.Interface || kind.Kind() == reflect.Func
	if canBeNil {
		r.add(code+" != nil", !value.IsNil())
	}
	if canBeNil && value.IsNil() || kind.Implements(errorType) {
		return
	}
	switch {
	case kind.Kind() == reflect.String && !utf8.ValidString(value.String()):
		r.add(`fmt.Sprintf("%q", `+code+")", fmt.Sprintf("%q", value.Interface()))
	case isBasic(kind):
		r.add(code, value.Interface())
	case kind.Implements(stringerType):
		r.add(selected(code, "String()"), value.Interface().(fmt.Stringer).String())
	case kind.Kind() == reflect.Interface && isPlain(value.Elem().Type()):
		r.add(`fmt.Sprintf("%#v", `+code+")", fmt.Sprintf("%#v", value.Interface()))
	case kind.Kind() == reflect.Map && isBasic(kind.Key()) && isPlain(kind.Elem()):
		r.add("fmt.Sprint("+code+")", fmt.Sprint(value.Interface()))
	case kind.Kind() == reflect.Slice || kind.Kind() == reflect.Array:
		r.observeItems(code, value, depth)
	case kind.Kind() == reflect.Pointer && kind.Elem().Kind() != reflect.Struct:
		r.observe("*"+code, value.Elem(), depth+1)
	}
	if fields := reflect.Indirect(value); fields.Kind() == reflect.Struct {
		for index := 0; index < fields.NumField(); index++ {
			if field := fields.Type().Field(index); field.IsExported() {
				r.observe(selected(code, field.Name), fields.Field(index), depth+1)
			}
		}
	}
	if depth < 2 {
		r.observeGetters(code, value)
	}
}

func (r *Run) observeItems(code string, value reflect.Value, depth int) {
	switch value.Type().Elem().Kind() {
	case reflect.String, reflect.Uint8:
		r.add(`fmt.Sprintf("%q", `+code+")", fmt.Sprintf("%q", value.Interface()))
	default:
		r.add("len("+code+")", value.Len())
		for index := 0; index < value.Len() && index < mostItems; index++ {
			r.observe(fmt.Sprintf("%s[%d]", operand(code), index), value.Index(index), depth+1)
		}
	}
}

// A getter is a method of the project's own that takes nothing, and gives one plain value.
func (r *Run) observeGetters(code string, value reflect.Value) {
	kind := value.Type()
	owner := kind
	if owner.Kind() == reflect.Pointer {
		owner = owner.Elem()
	}
	if !strings.HasPrefix(owner.PkgPath(), r.module) {
		return
	}
	for index := 0; index < kind.NumMethod(); index++ {
		name, method := kind.Method(index).Name, value.Method(index)
		isGetter := method.Type().NumIn() == 0 && method.Type().NumOut() == 1 && isPlain(method.Type().Out(0))
		if isGetter && name != "String" && kind.Method(index).IsExported() {
			r.observe(selected(code, name+"()"), method.Call(nil)[0], mostDepth-1)
		}
	}
}

func selected(code, member string) string {
	return operand(code) + "." + member
}

func operand(code string) string {
	if strings.HasPrefix(code, "*") {
		return "(" + code + ")"
	}
	return code
}
