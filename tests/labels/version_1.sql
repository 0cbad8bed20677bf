-- A dump of a project saved by the first release, with every field in use.
PRAGMA application_id = 1347375941;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE labels (photo INTEGER PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "labels" VALUES(2,'{"instances":[{"id":7,"category_id":3,"box":[1.5,2,30,40],"keypoints":[5,6.25,2,7,8,1,0,0,0,9,10,2],"mask":{"type":"polygons","outlines":[[1,2,30,2,30,40]]},"area":99.5,"difficult":true,"origin":"drawn","auto_box":true,"note":"blurred","extra":"{\"track\":4}"},{"id":8,"category_id":5,"box":[0,0,4,4]},{"id":900100217285,"category_id":5,"box":[0,0,60,50],"mask":{"type":"rle","height":50,"width":60,"counts":"0hm2"},"crowd":true}],"proposals":[{"id":9,"category_id":5,"box":[9,9,5,5],"origin":"model","model":"balls","score":0.75}],"rejected":[{"id":10,"category_id":5,"box":[20,9,5,5],"origin":"model","model":"balls","score":0.5}],"dismissed":["displaced 7 right_hip","pose as 8651134537d8","unlabelled 40 10 50 30"],"extra":"{\"license\":3}"}');
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "meta" VALUES('identity','"5f9378a794f7410f886d7e769646bea5"');
INSERT INTO "meta" VALUES('categories','[{"id":3,"name":"猫","skeleton":{"names":["left_shoulder","right_shoulder","left_hip","right_hip"],"edges":[[0,2]],"mirror_pairs":[[0,1],[2,3]],"torso":[0,1,2,3],"definitions":["a","b","c","d"],"layout":[[0.25,0.5],[0.25,0.5],[0.25,0.5],[0.25,0.5]]},"extra":"{\"colour\":\"red\"}"},{"id":5,"name":"ball","skeleton":{"names":[],"edges":[],"mirror_pairs":[],"torso":null,"definitions":[],"layout":[]},"extra":""}]');
INSERT INTO "meta" VALUES('extra','"{\"year\":1}"');
INSERT INTO "meta" VALUES('follows_folder','true');
INSERT INTO "meta" VALUES('last_object_id','10');
INSERT INTO "meta" VALUES('last_photo_id','6');
INSERT INTO "meta" VALUES('revision','1');
INSERT INTO "meta" VALUES('root','"photos"');
INSERT INTO "meta" VALUES('absolute_root','"/lab/cats/photos"');
CREATE TABLE photos (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    width INTEGER NOT NULL DEFAULT 0,
    height INTEGER NOT NULL DEFAULT 0,
    fingerprint TEXT,
    revision INTEGER NOT NULL DEFAULT 0,
    status TEXT
);
INSERT INTO "photos" VALUES(2,'day 1/é.png',60,50,'100400-92eaef68245ebee7',1,'{"objects":3,"proposals":1,"flagged_objects":1,"complete":[3],"held_out":true,"note":"dark"}');
INSERT INTO "photos" VALUES(4,'excluded.png',0,0,NULL,0,'{"complete":[],"excluded":true}');
INSERT INTO "photos" VALUES(6,'untouched.png',0,0,NULL,0,NULL);
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('view','{"zoom":2}');
CREATE TRIGGER photo_removed AFTER DELETE ON photos BEGIN DELETE FROM labels WHERE photo = old.id; END;
CREATE INDEX photos_by_revision ON photos (revision) WHERE revision > 0;
COMMIT;
