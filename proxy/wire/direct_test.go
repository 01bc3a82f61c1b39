package wire

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"
)

func TestAskingAServerThatHasGoneFails(t *testing.T) {
	ours, theirs := socketPair(t)
	conn := NewConn(ours)
	_ = theirs.Close()
	// This takes the news of the hang-up, so that only the request can bring more.
	if _, err := conn.Peek(); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v, want the end", err)
	}
	_ = ours.SetReadDeadline(time.Now().Add(time.Minute))
	if err := conn.Ask(statement(t, "SELECT 1"), time.Minute); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestRequestsOfAnySizeArriveWholeAndAreAnswered(t *testing.T) {
	ours, theirs := socketPair(t)
	_ = ours.(*net.TCPConn).SetWriteBuffer(4 << 10) // so that the socket takes only a part at once
	_ = ours.SetReadDeadline(time.Now().Add(time.Minute))
	conn, random := NewConn(ours), rand.NewChaCha8([32]byte{})
	for size := 1; size < 1<<20; size = size*3/2 + 1 {
		sent, got := make([]byte, size), make([]byte, size)
		_, _ = random.Read(sent)
		received := make(chan struct{})
		go func() {
			_, _ = io.ReadFull(theirs, got)
			close(received)
			_, _ = theirs.Write([]byte{byte(size)})
		}()
		if err := conn.Ask(sent, time.Minute); err != nil {
			t.Fatalf("%d bytes: %v", size, err)
		}
		<-received
		if answer, _ := conn.Reader().ReadByte(); answer != byte(size) || !bytes.Equal(got, sent) {
			t.Fatalf("%d bytes: they or their answer changed on the way", size)
		}
	}
}
