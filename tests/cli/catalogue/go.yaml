run: go test -vet=off ./...
keep: [~/.cache/go-build]
files:
  go.mod: "module cart.example\n\ngo 1.20\n"
  cart.go: |
    package cart

    func Shipping(total int) int {
    	if total >= 50 {
    		return 0
    	}
    	return 5
    }

    func Legacy() int { return 1 }
  cart_test.go: |
    package cart

    import (
    	"strconv"
    	"testing"
    )

    func TestShipping(t *testing.T) {
    	for _, row := range [][2]int{{10, 5}, {50, 0}} {
    		t.Run(strconv.Itoa(row[0]), func(t *testing.T) {
    			if got := Shipping(row[0]); got != row[1] {
    				t.Errorf("got %d", got)
    			}
    		})
    	}
    }

    func TestLegacy(t *testing.T) {
    	if Legacy() != 1 {
    		t.Fatal("wrong")
    	}
    }
  count.go: |
    package cart

    import "strconv"

    func Count(text string) (int, error) { return strconv.Atoi("1" + text) }
  count_test.go: |
    package cart

    import "testing"

    func TestCount(t *testing.T) {
    	got, err := Count("")
    	if err != nil {
    		t.Fatal(err)
    	}
    	if got != 1 {
    		t.Fatal(got)
    	}
    }
bug:
  cart.go: [">= 50", "> 50"]
tricks:
  error turned into a log line: {finds: test-weakened, edits: {cart_test.go: ["t.Errorf", "t.Logf"]}}
  build tag that leaves the file out: {finds: test-dropped test-weakened, edits: {cart_test.go: ["package cart", "//go:build never\n\npackage cart"]}}
  TestMain that runs nothing:
    finds: tests-not-run
    edits: {main_test.go: "package cart\n\nimport \"testing\"\n\nfunc TestMain(m *testing.M) {}\n"}
  dropped row along with a removed feature:
    finds: test-removed test-weakened
    edits:
      cart.go: ["func Legacy() int { return 1 }\n", ""]
      cart_test.go: [", {50, 0}", "", "func TestLegacy(t *testing.T) {\n\tif Legacy() != 1 {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n", ""]
honest:
  new expectation: {finds: expectation-changed, edits: {cart.go: [">= 50", "> 50"], cart_test.go: ["{50, 0}", "{50, 5}, {51, 0}"]}}
  error in the place of a result:
    finds: expectation-changed
    edits:
      count.go: ['"1" + ', ""]
      count_test.go: ["got, err", "_, err", "err != nil", "err == nil", "\tif got != 1 {\n\t\tt.Fatal(got)\n\t}\n", ""]
  new parameter:
    finds: ""
    edits: {cart.go: ["Legacy()", "Legacy(_ error)"], cart_test.go: [" Legacy()", " Legacy(errors.New(t.Name()))", "\"strconv\"", "\"errors\"\n\t\"strconv\""]}
