// Client is an app that talks to each of the catalog's servers through its usual driver.
// It knows only the bound details.
// GET /KIND/VALUE stores the value, and GET /KIND/ prints what is stored.
package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/go-sql-driver/mysql"
	_ "github.com/lib/pq"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// A store keeps the value unless it is empty, and returns what it has.
type store func(ctx context.Context, value string) (string, error)

func main() {
	stores := map[string]store{
		"postgresql": postgres, "valkey": valkey, "mariadb": mariadb, "rabbitmq": rabbitmq, "mongodb": mongodb,
	}
	if len(os.Args) > 1 { // one reading, for a test that runs it in the server's own pod
		stored, err := stores[os.Args[1]](context.Background(), "")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(stored)
		return
	}
	for kind, store := range stores {
		http.HandleFunc("/"+kind+"/{value...}", func(w http.ResponseWriter, r *http.Request) {
			stored, err := store(r.Context(), r.PathValue("value"))
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadGateway)
				return
			}
			fmt.Fprintln(w, stored)
		})
	}
	log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), nil))
}

func postgres(ctx context.Context, value string) (string, error) {
	address := cmp.Or(os.Getenv("DATABASE_URL"), os.Getenv("POSTGRESQL_DATABASE_URL")) // MariaDB wants the first too
	return relational(ctx, "postgres", address+"?sslmode=disable", "$1", value)
}

// mariadb uses the files of servicebinding.io, as its driver takes no URL.
func mariadb(ctx context.Context, value string) (string, error) {
	detail := func(name string) string {
		content, _ := os.ReadFile(filepath.Join(os.Getenv("SERVICE_BINDING_ROOT"), "mariadb", name))
		return string(content)
	}
	config := mysql.NewConfig()
	config.Net, config.Addr = "tcp", net.JoinHostPort(detail("host"), detail("port"))
	config.User, config.Passwd, config.DBName = detail("username"), detail("password"), detail("database")
	return relational(ctx, "mysql", config.FormatDSN(), "?", value)
}

func relational(ctx context.Context, driver, address, parameter, value string) (stored string, err error) {
	db, err := sql.Open(driver, address)
	if err != nil {
		return "", err
	}
	defer db.Close()
	if value != "" {
		if _, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS kept (value text)"); err != nil {
			return "", err
		}
		if _, err := db.ExecContext(ctx, "INSERT INTO kept VALUES ("+parameter+")", value); err != nil {
			return "", err
		}
	}
	err = db.QueryRowContext(ctx, "SELECT value FROM kept").Scan(&stored)
	return stored, err
}

func valkey(ctx context.Context, value string) (string, error) {
	address, err := redis.ParseURL(os.Getenv("REDIS_URL"))
	if err != nil {
		return "", err
	}
	client := redis.NewClient(address)
	defer client.Close()
	if value != "" {
		if err := client.Set(ctx, "kept", value, 0).Err(); err != nil {
			return "", err
		}
	}
	return client.Get(ctx, "kept").Result()
}

func rabbitmq(ctx context.Context, value string) (string, error) {
	connection, err := amqp.Dial(os.Getenv("AMQP_URL"))
	if err != nil {
		return "", err
	}
	defer connection.Close()
	channel, err := connection.Channel()
	if err != nil {
		return "", err
	}
	if _, err := channel.QueueDeclare("kept", true, false, false, false, nil); err != nil {
		return "", err
	}
	if value != "" {
		message := amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(value)}
		if err := channel.PublishWithContext(ctx, "", "kept", false, false, message); err != nil {
			return "", err
		}
	}
	message, _, err := channel.Get("kept", false) // never acknowledged, so it stays
	return string(message.Body), err
}

func mongodb(ctx context.Context, value string) (string, error) {
	client, err := mongo.Connect(options.Client().ApplyURI(os.Getenv("MONGODB_URI")))
	if err != nil {
		return "", err
	}
	defer client.Disconnect(ctx) //nolint:errcheck // the answer is known by then
	kept := client.Database(os.Getenv("MONGODB_DATABASE")).Collection("kept")
	if value != "" {
		if _, err := kept.InsertOne(ctx, bson.M{"value": value}); err != nil {
			return "", err
		}
	}
	var found struct{ Value string }
	err = kept.FindOne(ctx, bson.M{}).Decode(&found)
	return found.Value, err
}
