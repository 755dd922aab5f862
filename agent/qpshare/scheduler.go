package qpshare

// A fifo is a queue. Its zero value is empty.
type fifo[T any] []T

func (q *fifo[T]) push(v T) { *q = append(*q, v) }

func (q *fifo[T]) pop() (v T) {
	v, (*q)[0] = (*q)[0], v
	*q = (*q)[1:]
	return v
}

// A scheduler orders outgoing frames. Small ones go first, but after
// smallBurst bytes of them one bulk frame goes, so that neither class starves.
type scheduler struct {
	credits, small, bulk fifo[queued]
	overtaken            int // bytes that have passed the first bulk frame
}

const smallBurst = 4 * chunkSize

type queued struct {
	encoded []byte
	leaving func() // if not nil, called once nothing can overtake the frame
}

func (q queued) appendTo(out []byte) []byte {
	if q.leaving != nil {
		q.leaving()
	}
	return append(out, q.encoded...)
}

func (s *scheduler) empty() bool { return len(s.credits)+len(s.small)+len(s.bulk) == 0 }

func (s *scheduler) push(class Class, f frame, leaving func()) {
	switch q := (queued{f.encode(), leaving}); {
	case f.kind == kindCredit:
		s.credits.push(q)
	case class == Small:
		s.small.push(q)
	default:
		s.bulk.push(q)
	}
}

// next fills out with what to write: all credits, and then either one bulk
// frame or about a chunk's worth of small ones.
func (s *scheduler) next(out []byte) []byte {
	out = out[:0]
	for len(s.credits) > 0 {
		out = s.credits.pop().appendTo(out)
	}

	if len(s.bulk) > 0 && (len(s.small) == 0 || s.overtaken >= smallBurst) {
		s.overtaken = 0
		return s.bulk.pop().appendTo(out)
	}

	for len(s.small) > 0 && len(out) < chunkSize {
		out = s.small.pop().appendTo(out)
	}
	if len(s.bulk) > 0 {
		s.overtaken += len(out)
	}
	return out
}
