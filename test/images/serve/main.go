// Serve is the web server that the static buildpack puts into an app's image.
package main

import (
	"cmp"
	"log"
	"net/http"
	"os"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: serve FOLDER")
	}
	address := ":" + cmp.Or(os.Getenv("PORT"), "8080")
	log.Printf("serving %s on %s", os.Args[1], address)
	log.Fatal(http.ListenAndServe(address, http.FileServer(http.Dir(os.Args[1]))))
}
