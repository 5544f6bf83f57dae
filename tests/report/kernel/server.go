// Uses the runtime's poller, splice and a child, and with an argument leaks a file.
package main

import (
	"io"
	"net"
	"os"
	"os/exec"
)

var kept *os.File

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func relay() {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	client := must(net.Dial("tcp", listener.Addr().String()))
	server := must(listener.Accept())
	defer server.Close()
	defer client.Close()
	must(client.Write([]byte("echo")))
	must(io.CopyN(server, server, 4))
}

//go:noinline
func forget(done chan bool) {
	kept = must(os.Open("/etc/passwd")) // the leak
	done <- true
}

func main() {
	relay()
	must(exec.Command("/bin/true").Output())
	if len(os.Args) > 1 {
		done := make(chan bool)
		go forget(done)
		<-done
	}
}
