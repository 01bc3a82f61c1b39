package policy_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"hivegate/policy"
	"hivegate/policy/catalog"
	"hivegate/policy/command"
	"hivegate/policy/engine"
	"hivegate/policy/hiveql"
	"hivegate/policy/tuning"
	"hivegate/test/rulecases"
)

// A cache has all tables at hand, and counts what it is asked.
type cache struct {
	catalog.Catalog
	lookups, studies int
}

func (c *cache) Table(ctx context.Context, name catalog.Name) (*catalog.Table, error) {
	c.lookups++
	return c.Catalog.Table(ctx, name)
}

func (c *cache) Cached(name catalog.Name) *catalog.Table {
	t, _ := c.Catalog.Table(context.Background(), name)
	return t
}

func (c *cache) Uncached(ctx context.Context, name catalog.Name) (*catalog.Table, error) {
	return c.Table(ctx, name)
}

func (c *cache) WithPartitions(ctx context.Context, name catalog.Name) (*catalog.Table, error) {
	return c.Table(ctx, name)
}

func (c *cache) Study(*catalog.Table, string)             { c.studies++ }
func (*cache) Visible(context.Context, catalog.Name) bool { return true }
func (*cache) Invalidate(catalog.Name)                    {}

// A court is a session whose catalog lets it go by precedent.
type court struct {
	*session
	tables *cache
}

func (u setup) court(t testing.TB, tables catalog.Catalog) *court {
	t.Helper()
	c := &court{tables: &cache{Catalog: tables}}
	c.session = u.openOn(t, c.tables)
	return c
}

// try decides a request, and reports whether that was by precedent. The decision
// must be the one that judging it in full comes to.
func (c *court) try(r policy.Request) (d *policy.Decision, followed bool) {
	c.t.Helper()
	before := c.tables.lookups
	d = c.policy.Decide(c.t.Context(), c.Session, r)
	followed = c.tables.lookups == before && len(d.Tables) > 0
	studies := c.tables.studies
	want := c.policy.DecideAfresh(c.t.Context(), c.Session, r)
	c.tables.studies = studies
	if diff := cmp.Diff(want, d, cmpopts.IgnoreUnexported(policy.Decision{}, tuning.Choice{}), cmpopts.IgnoreFields(policy.Decision{}, "Memo"), sameTable); diff != "" {
		c.t.Fatalf("%s: by precedent is %t, and differs:\n%s", r.Text, followed, diff)
	}
	return d, followed
}

var sameTable = cmp.Comparer(func(a, b *catalog.Table) bool { return a == b })

func (c *court) follows(text string) bool {
	c.t.Helper()
	_, followed := c.try(policy.Request{Text: text, Time: today})
	return followed
}

const skewedUsers = "skew: [{table: default.users, column: age, hot: [7]}]"

func TestOnlyValuesThatDoNotMatterMayDiffer(t *testing.T) {
	const (
		orders = "SELECT id FROM orders WHERE dt = '2026-03-01' AND "
		users  = "SELECT id FROM users WHERE "
		joined = "SELECT count(*) FROM orders o JOIN users u ON o.dt = u.name WHERE "
		skewed = "SELECT count(*) FROM users a LEFT JOIN users b ON a.age = b.id WHERE "
	)
	for _, c := range []struct {
		first, second string
		follows       bool
	}{
		{orders + "user_id = 1", orders + "user_id = 123456789012345", true},
		{orders + "amount BETWEEN 1 AND 2 AND id NOT IN (3, 4)", orders + "amount BETWEEN 50 AND 6 AND id NOT IN (77, 0)", true},
		{users + "name = 'a'", users + "name = ''", true},
		{users + "name = 'a'", users + "name = '; -- /* hivegate:no-rewrite'", true},
		{"WITH t AS (" + users + "age > 1) SELECT * FROM t", "WITH t AS (" + users + "age > 20) SELECT * FROM t", true},
		{joined + "u.name >= 'a'", joined + "u.name >= 'a'", true},

		{orders + "user_id = 1", strings.Replace(orders, "01", "02", 1) + "user_id = 1", false},
		{orders + "user_id = 1 LIMIT 1", orders + "user_id = 1 LIMIT 2", false},
		{orders + "user_id = 1", orders + "user_id = '9007199254740993'", false},
		{orders + "user_id = '1'", orders + "user_id = '9007199254740993'", false},
		{users + "name = 1", users + "name = 9007199254740993", false},
		{users + "name = 1", users + "name = '1'", false},
		{users + "name = 'a' AND age = '1'", users + `name = 'a\' AND age = '1'`, false},
		{users + "name = 'a'", users + "name = '${hiveconf:x}'", false},
		{users + "1 = 0 AND age = 1", users + "1 = 1 AND age = 1", false},
		{joined + "u.name >= 'a'", joined + "u.name >= ''", false},
		{skewed + "a.age = 8", skewed + "a.age = 7", false},
		{scan, scan, false},
	} {
		s := setup{yaml: skewedUsers}.court(t, tablesOf(t, schema))
		equal(t, "following, at first, for "+c.first, s.follows(c.first), false)
		equal(t, "following for "+c.second, s.follows(c.second), c.follows)
	}
}

func TestAPrecedentEndsWithItsCircumstances(t *testing.T) {
	const text = "SELECT count(*) FROM users WHERE age = 1"
	users := catalog.Name{DB: "default", Table: "users"}
	running := func(statement string) func(*court, *policy.Request) {
		return func(c *court, _ *policy.Request) { c.run(statement) }
	}
	for name, change := range map[string]func(*court, *policy.Request){
		"USE":               running("USE archive"),
		"SET":               running("SET hive.exec.parallel=false"),
		"a temporary table": running("CREATE TEMPORARY TABLE users (age INT) PARTITIONED BY (dt STRING)"),
		"a macro":           running("CREATE TEMPORARY MACRO count(x INT) x"),
		"a temporary table that may be on its way": func(c *court, _ *policy.Request) {
			c.decide("CREATE TEMPORARY TABLE users AS SELECT 1 AS age", nil)
		},
		"other facts": func(c *court, _ *policy.Request) {
			c.tables.Catalog = catalog.Map{users: c.tables.Cached(catalog.Name{DB: "archive", Table: "users"})}
		},
		"groups":         func(c *court, _ *policy.Request) { c.Client.Groups = []string{"etl"} },
		"an address":     func(c *court, _ *policy.Request) { c.Client.Addr = c.Client.Addr.Next() },
		"a rejected key": func(c *court, _ *policy.Request) { c.site.Reject("Cannot modify hive.exec.parallel at runtime") },
		"a full cluster": func(_ *court, r *policy.Request) { r.Running = 51 },
		"an overlay":     func(_ *court, r *policy.Request) { r.Overlay = map[string]string{"hive.exec.parallel": "false"} },
		"another session": func(c *court, _ *policy.Request) {
			c.Session = policy.NewSession(ana, map[string]string{"use:database": "archive"}, c.site, c.tables)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, r := setup{}.court(t, tablesOf(t, schema)), policy.Request{Text: text, Time: today}
			c.run(text)
			c.run(text)
			equal(t, "following before", c.follows(text), true)
			change(c, &r)
			_, followed := c.try(r)
			equal(t, "following after", followed, false)
		})
	}
}

func TestACountOfPartitionsSetsNoPrecedent(t *testing.T) {
	const text = "SELECT count(*) FROM orders WHERE dt BETWEEN '2027-03-30' AND current_date"
	c := setup{yaml: "scan_budget: {partitions: 5}"}.court(t, tablesOf(t, schema))
	c.run(text)
	d, _ := c.try(policy.Request{Text: text, Time: today.Add(30 * 24 * time.Hour)})
	expect(t, "a month later", d, "enforce scan-budget")
}

func TestAPrecedentStillAsksForStatistics(t *testing.T) {
	const text = "SELECT count(*) FROM users a LEFT JOIN users b ON a.age = b.id"
	c := setup{}.court(t, tablesOf(t, schema))
	c.run(text)
	asked := c.tables.studies
	equal(t, "following", c.follows(text), true)
	if asked == 0 || c.tables.studies != 2*asked {
		t.Errorf("statistics were asked for %d times, and then %d in all", asked, c.tables.studies)
	}
}

var otherValues = map[hiveql.TokenKind][]string{
	hiveql.Number: {"0", "7", "007", "2147483648", "999999999999999", "9007199254740993", "1e3", "1L", "1 OR 1", "'1'"},
	hiveql.String: {"''", "'%'", "'~'", "'2026-03-01'", "'9007199254740993'", `'\'`, "'a''b'", "'${x}'", "' OR '1", "1"},
}

// revalued returns a statement with each of its literals in turn given other values.
func revalued(text string) (variants []string) {
	for token := range hiveql.Tokens(text, hiveql.Options{}) {
		for _, value := range otherValues[token.Kind] {
			variants = append(variants, text[:token.Start]+value+text[token.End:])
		}
	}
	return variants
}

func rulesTables(t testing.TB) catalog.Catalog {
	t.Helper()
	ddl, err := os.ReadFile("rules/testdata/schema.sql")
	if err != nil {
		t.Fatal(err)
	}
	return tablesOf(t, string(ddl))
}

func TestPrecedentsChangeNoDecision(t *testing.T) {
	tables, reused := rulesTables(t), 0
	for _, example := range rulecases.Load(t, "rules/testdata/cases") {
		c := setup{yaml: skewedUsers, engine: example.Engine}.court(t, tables)
		for statement := range command.Split(example.Script, c.Options()) {
			// Few of the fixtures filter by ordinary columns. Those that a query lacks do no harm.
			text := strings.Replace(statement.Text, " WHERE ", " WHERE user_id > 5 AND quarter >= 'Q' AND ", 1)
			for _, other := range revalued(text) {
				c.decide(text, nil)
				if c.follows(other) && other != text {
					reused++
				}
			}
			if d := c.decide(statement.Text, nil); d.Refusal() == "" {
				c.Prepared(d)
				c.Done(d)
			}
		}
	}
	if reused < 200 {
		t.Errorf("only %d decisions were reused with other values", reused)
	}
}

func FuzzPrecedent(f *testing.F) {
	tables := rulesTables(f)
	f.Add("SELECT id FROM orders WHERE dt = '1' AND status = ", "'a'", "'b'", " ORDER BY id LIMIT 1", false)
	f.Add("SELECT o.id FROM orders o JOIN calendar c ON o.dt = c.dt WHERE c.quarter >= ", "'Q'", "''", "", true)
	f.Add("SELECT count(*) FROM users a LEFT JOIN totals b ON a.age = b.n WHERE a.age IN (1, ", "8", "7", ")", false)
	f.Fuzz(func(t *testing.T, before, value, other, after string, spark bool) {
		c := setup{yaml: skewedUsers, engine: map[bool]engine.Kind{true: engine.Spark}[spark]}.court(t, tables)
		c.decide(before+value+after, nil)
		c.follows(before + other + after)
	})
}
