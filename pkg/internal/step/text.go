package step

import (
	"strconv"
	"strings"
)

// sentences say what each kind of step does. NAME and REVISION stand for the step's own.
var sentences = map[Kind]string{
	Finish:       "write the objects that the unfinished revision REVISION of NAME still lacks",
	MarkVerified: "keep the unfinished revision REVISION of NAME, since it has served",
	Restore:      "put revision REVISION of NAME back",
	MarkFailed:   "mark the unfinished revision REVISION of NAME as failed",

	Deploy:       "deploy NAME, and wait until it is ready",
	Apply:        "apply the objects of NAME",
	Save:         "save the change to NAME without deploying it",
	Amend:        "update the stored details of NAME, with no new revision",
	Uninstall:    "uninstall NAME",
	AwaitRemoval: "wait until the pods of NAME are gone",

	CreateApp:      "create the app NAME",
	BuildImage:     "build the image of NAME",
	RebaseImage:    "put the image of NAME on the newest base image",
	CopyImage:      "copy the image of NAME to this namespace's registry",
	EnsureAccount:  "create the ServiceAccount that the chart of NAME expects, unless it exists",
	RunRelease:     "run the release command of NAME",
	DeleteImages:   "delete the images that were built for NAME",
	DeleteSource:   "delete the source, cache, builds and variables of NAME",
	EndTaskRuns:    "end the runs of the tasks of NAME that are under way",
	LimitTaskRuns:  "have the runs of the tasks of NAME that are under way end when their next run is due",
	KeepVolumes:    "keep the data volumes of NAME",
	DeleteVolumes:  "delete the data volumes of NAME",
	DeleteRevision: "delete revision REVISION of NAME",
	PruneImages:    "remove the images that no revision of NAME needs from the built-in registry",

	CreateService:       "create the service NAME",
	AwaitService:        "wait until the service NAME is ready",
	SaveDataRecord:      "store the passwords of NAME, and where its data is",
	DeleteData:          "delete the data and passwords of NAME",
	WriteCertificate:    "store the certificate as the Secret NAME",
	WriteConfiguration:  "write the configuration NAME",
	DeleteConfiguration: "delete the configuration NAME",
	RefreshApp:          "restart NAME if what it is bound to has changed",
	UnbindApp:           "unbind it from NAME",

	GrowVolumes:        "grow the volumes of NAME",
	EnsureBackupVolume: "create the volume for the backups of NAME, unless it exists",
	TakeBackup:         "take a backup of NAME",
	LoadBackup:         "bring the backup to NAME, and check it",
	RestoreData:        "replace the data of NAME",
	CopyData:           "copy the data to NAME, in place of its own",
	DeleteBackups:      "delete backups of NAME",
	RestartServer:      "restart the servers of NAME, one after another",
	TryRotation:        "check that the password of NAME can be changed",
	ChangePassword:     "give the server of NAME its new password, and forget the old one",

	RemoveSettings: "remove the settings that were unset",
	PublishCatalog: "publish the default catalog once its kinds are served",
}

// String says what the step does, for people.
func (s Step) String() string {
	text := strings.NewReplacer("NAME", s.Name, "REVISION", strconv.Itoa(s.Revision)).Replace(sentences[s.Kind])
	if s.IfNewImage {
		return text + ", if the image turns out to be new"
	}
	return text
}
