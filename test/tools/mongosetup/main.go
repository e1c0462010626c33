// Mongosetup makes the first user of a new MongoDB server, for the stand-in of the official image.
package main

import (
	"context"
	"log"
	"os"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

func main() {
	const address = "mongodb://127.0.0.1/?serverSelectionTimeoutMS=90000&heartbeatFrequencyMS=500"
	client, err := mongo.Connect(options.Client().ApplyURI(address))
	if err == nil {
		err = client.Database("admin").RunCommand(context.Background(), bson.D{
			{Key: "createUser", Value: os.Getenv("MONGO_INITDB_ROOT_USERNAME")},
			{Key: "pwd", Value: os.Getenv("MONGO_INITDB_ROOT_PASSWORD")},
			{Key: "roles", Value: bson.A{"root"}},
		}).Err()
	}
	if err != nil {
		log.Fatal(err)
	}
}
