package swap

// A table is a hash table that keeps neighbouring QP numbers close in memory.
// A service's QPs are mostly neighbours and are used together, so unlike a map
// it is as quick with 100,000 entries as with 1,000. Its zero value is empty.
type table[V any] struct {
	buckets []int32 // chains of entries; 0 ends one
	entries []entry[V]
	vacant  int32 // the chain of deleted entries
	size    int
}

type entry[V any] struct {
	qp    QP
	next  int32
	value V
}

func (t *table[V]) bucket(qp QP) *int32 {
	const fibonacci = 0x9e3779b97f4a7c15
	block := QP(uint64(qp>>6) * fibonacci >> 32)
	return &t.buckets[(block+qp)&QP(len(t.buckets)-1)]
}

// get returns the zero value for a QP that is absent.
func (t *table[V]) get(qp QP) (value V) {
	if t.size == 0 {
		return value
	}
	for i := *t.bucket(qp); i != 0; i = t.entries[i].next {
		if t.entries[i].qp == qp {
			return t.entries[i].value
		}
	}
	return value
}

// add takes a QP that is absent.
func (t *table[V]) add(qp QP, value V) {
	t.size++
	if 4*t.size > len(t.buckets) {
		t.grow()
	}

	i := t.vacant
	if i != 0 {
		t.vacant = t.entries[i].next
	} else {
		i, t.entries = int32(len(t.entries)), append(t.entries, entry[V]{})
	}

	b := t.bucket(qp)
	t.entries[i], *b = entry[V]{qp: qp, next: *b, value: value}, i
}

// remove takes a QP that is present.
func (t *table[V]) remove(qp QP) {
	at := t.bucket(qp)
	for t.entries[*at].qp != qp {
		at = &t.entries[*at].next
	}
	i := *at
	*at = t.entries[i].next
	t.entries[i], t.vacant = entry[V]{next: t.vacant}, i
	t.size--
}

// grow is called at a size never reached before, so no entry is vacant.
func (t *table[V]) grow() {
	if t.entries == nil {
		t.entries = make([]entry[V], 1)
	}
	t.buckets = make([]int32, max(64, 2*len(t.buckets)))
	for i := 1; i < len(t.entries); i++ {
		b := t.bucket(t.entries[i].qp)
		t.entries[i].next, *b = *b, int32(i)
	}
}
