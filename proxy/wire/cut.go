package wire

import (
	"encoding/binary"

	"github.com/apache/thrift/lib/go/thrift"
)

// Columnar reports, from its first bytes, whether a reply is a batch that Cut can divide.
func (r Reply) Columnar() bool {
	list, byRow := r.firstList()
	return list != nil && !byRow
}

// Cut divides a whole batch after n rows. rest is nil if it has no more than that.
func (r Reply) Cut(n int64) (first, rest Reply) {
	if n <= 0 || r.Rows() <= n || !r.Columnar() {
		return r, nil
	}
	set := r.Response().Struct(3)
	var heads, tails [][]byte
	for _, element := range elementsOf(set.field(3, thrift.LIST)) {
		union := Value(element)
		if !union.atField() {
			return r, nil
		}
		column := union.Struct(union.fieldID())
		list, nulls := column.field(1, thrift.LIST), column.field(2, thrift.STRING).bytes()
		values := elementsOf(list)
		if int64(len(values)) <= n {
			return r, nil
		}
		part := func(from, to int) []byte {
			return append(structOf(union.fieldID(), listOf(1, thrift.TType(list[0]), values[from:to]...), Text(2, bits(nulls, from, to))), thrift.STOP)
		}
		heads, tails = append(heads, part(0, int(n))), append(tails, part(int(n), len(values)))
	}
	first = edit(r, set, listOf(3, thrift.STRUCT, heads...))
	return first.With(True(2)), edit(r, set, listOf(3, thrift.STRUCT, tails...))
}

func elementsOf(list Value) (elements [][]byte) {
	if len(list) < listPrefix {
		return nil
	}
	kind, count := thrift.TType(list[0]), list[1:].number(4)
	for list = list[listPrefix:]; count > 0 && isType(kind); count-- {
		size := sizeOf(kind, list)
		if size < 0 {
			return nil
		}
		elements, list = append(elements, list[:size]), list[size:]
	}
	return elements
}

// bits returns part of a bitmap of NULLs, which may leave out zeros at its end.
func bits(bitmap []byte, from, to int) string {
	part := make([]byte, (to-from+7)/8)
	for i := from; i < min(to, 8*len(bitmap)); i++ {
		part[(i-from)/8] |= bitmap[i/8] >> (i % 8) & 1 << ((i - from) % 8)
	}
	return string(part)
}

// Adopt makes the reply to another call of the same method the reply to this one.
func (c *Call) Adopt(r Reply) Reply {
	if header := len(r) - len(r.body()); header >= 12 {
		binary.BigEndian.PutUint32(r[header-4:], uint32(c.Seq))
	}
	return r
}
