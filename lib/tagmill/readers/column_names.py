"""The names that people and tools give to columns. `columns` chooses among them."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

# The best name first. `former_columns` needs these as format version 1 had them: add new names below.
USUAL_NAMES = {
    "post_id": "post_id id photo_id image_id media_id tweet_id status_id id_str shortcode pk id_oid",
    "user_id": "user_id owner_id author_id account_id uid nsid user owner author username user_name "
    "owner_username owner_name screen_name user_screen_name photographer creator",
    "subject": "subject query search search_tag searched_tag search_term query_tag class category",
    "text": "text caption full_text caption_text description content body message tweet title",
    "tags": "tags hashtags user_tags tag_list keywords entities_hashtags tags_tag",
    "tag": "",  # a row for each tag; see ONE_TAG
    "taken_at": "taken_at date_taken taken taken_date date_time_original captured_at capture_date",
    "uploaded_at": "uploaded_at date_uploaded date_upload upload_date upload_time uploaded created_at "
    "posted_at published_at date_posted post_date taken_at_timestamp created_time timestamp datetime date",
    "updated_at": "updated_at last_update last_updated edited_at modified_at fetched_at scraped_at",
    "latitude": "latitude lat location_latitude location_lat geo_latitude geo_lat gps_latitude",
    "longitude": "longitude lon lng long location_longitude location_lon location_lng geo_longitude "
    "geo_lon geo_lng gps_longitude",
    "views": "views view_count views_count count_views num_views",
    "likes": "likes like_count likes_count num_likes faves count_faves favorites favourites "
    "favorite_count favourites_count",
    "comments": "comment_count comments_count count_comments num_comments comments replies reply_count",
    "licence": "licence license licence_name license_name",
    "image": "image image_path image_url img img_url photo photo_url display_url media_url file_path "
    "file_name path file",
    "source": "source site platform",
    "private": "private is_private visibility privacy",
    "public": "is_public",
    "private_owner": "user_is_private owner_is_private user_protected author_protected",
}


def _counted(nouns: str) -> str:
    before = ("", "n_", "num_", "num_of_", "no_of_", "number_of_", "total_")
    after = ("count", "counts", "num", "number", "total", "total_count")
    singular = nouns.split()
    names = [f"{start}{noun}{plural}" for noun in singular for start in before for plural in ("s", "")]
    names += [f"{noun}{plural}_{end}" for noun in singular for plural in ("s", "") for end in after]
    return " ".join(names)


FLICKR_SIZES = "url_o url_k url_h url_l url_c url_z url_m url_n url_s"  # the largest first
# These count only where the column's values suit the field. A dot leads into an object or a list.
LIKELY_NAMES = {
    "user_id": "user_id_str user.pk owner.pk author.did user.nsid owner.nsid user.username author.username "
    "author.unique_id author.handle author_meta.id author.name photographer_username profile_id "
    "core.user_results.result.rest_id account_username profile_username profile_name "
    "account_name account handle user_posted uploader_id uploader",
    "subject": "search_tags search_query search_keyword search_hashtag searched_hashtag",
    "text": "edge_media_to_caption.edges.0.node.text description._content captions desc raw_content "
    "image_caption image_description",
    "tags": "hashtag_list hashtags_list tag_names tag_string image_tags",
    "taken_at": "date_time_taken time_taken taken_on shot_at exif.date_time_original dates.taken",
    "uploaded_at": "pub_date publish_date published_date date_published publish_time published posted "
    "posted_on posted_date posted_time post_time submitted_at created created_date date_created created_on "
    "creation_date creation_time create_time created_utc date_utc date_gmt unix_timestamp time",
    "updated_at": "timestamp_collected collected_at crawled_at retrieved_at scrape_date scrape_time scraped",
    "latitude": "location.position.latitude coordinates.latitude place.lat",
    "longitude": "location.position.longitude coordinates.longitude place.lng",
    "views": _counted("view") + " video_view_count video_views play_count impressions",
    "likes": _counted("like favorite favourite")
    + " edge_media_preview_like.count edge_liked_by.count digg_count",
    "comments": _counted("comment")
    + " edge_media_to_comment.count edge_media_to_parent_comment.count replies_count",
    "image": f"{FLICKR_SIZES} image_filename image_file image_name image_link image_src display_src picture "
    "image_versions2.candidates.0.url carousel_media.0.image_versions2.candidates.0.url "
    "embed.images.0.fullsize embed.media.images.0.fullsize images.standard_resolution.url urls.regular "
    "image.url image.0 images.0 images.0.url imgs.0 image_urls.0 photos.0",
    "private": "private_item",
    "public": "visibility.ispublic",
    "private_owner": "user.private owner.private author.private author.is_private author.private_account "
    "author_meta.private_account account.is_private profile.is_private is_private_account private_account "
    "core.user_results.result.legacy.protected core.user_results.result.privacy.protected",
}
# The plainest names in other languages, which count as likely ones.
TRANSLATED_NAMES = {
    "user_id": "usuario usuário utilisateur benutzer utente autor auteur "
    "пользователь автор 작성자 ユーザー 用户",
    "text": "texto legenda descripción descrição légende beschreibung didascalia текст 본문 本文 正文",
    "tags": "etiquetas mots_clés schlagwörter stichwörter теги хэштеги 태그 해시태그 タグ ハッシュタグ 标签",
    "uploaded_at": "fecha data datum дата 날짜 작성일 日付 投稿日 日期 发布时间",
    "views": "vistas visualizaciones visualizações vues aufrufe просмотры 조회수 閲覧数 浏览量",
    "likes": "me_gusta curtidas j'aime gefällt_mir mi_piace лайки 좋아요 いいね いいね数 点赞 点赞数",
    "comments": "comentarios comentários commentaires kommentare commenti "
    "комментарии 댓글수 コメント数 评论数",
}
VAGUE_NAMES = ("title", "timestamp", "datetime", "date", "time")  # any other name of their field comes first
ONE_TAG = ("tag", "hashtag", "keyword")
# Votes, gold labels and search logs have a column of single tags too.
NOT_OWNERS_TAGS = re.compile(r"vot(e|er)|worker|annotator|answer|gold|truth|override|^kept|^hex$|conversion")
# A name may begin with these: post_caption, stats.views, record.createdAt.
PREFIX = re.compile(
    r"post|photo|media|tweet|item|node|data|record|legacy|stats|statistics|publicmetrics|metrics|"
    r"instagram|insta|ig"
)
# Columns and objects about something else than the post.
ABOUT_OTHERS = re.compile(
    r"comment|repl(y|ies)|parent|child|carousel|sidecar|quote|retweet|repost|related|mention|tagged|like[drs]|"
    r"bio|follow|sponsor|music|audio|location|place|avatar|cursor|error"
)
ABOUT_OWNER = re.compile(r"user|owner|author|profile|account|photographer|creator")


class Tool(NamedTuple):
    """A program that uses a usual name for something else. It is known by names that only it writes."""

    signature: str
    columns: dict[str, str]  # by field
    unread: str = ""  # a pattern of plain names


TOOLS = {
    # `id` has the owner's id appended, `taken_at` is the time of the upload, and `usertags` are people.
    "Instagram's API": Tool("pk code taken_at", {"post_id": "pk", "uploaded_at": "taken_at"}, "usertags.*"),
    "instagrapi": Tool("caption_text usertags", {}, "usertags.*"),
    # Elsewhere `protected` may be said of a species or a building.
    "X's API as a table": Tool("screen_name protected", {"private_owner": "protected"}),
    # Its list of hashtags is cut from the caption at spaces, and keeps the punctuation.
    "Apify": Tool("short_code caption dimensions_height", {}, r"hashtags\d*"),
    # `category` is the site, and `filename` lacks its ending.
    "gallery-dl": Tool("category subcategory extension", {}, "category|filename"),
    # Its `tags` are sorted, and cut short at the first mark of a script such as Hindi.
    "gallery-dl on Instagram": Tool("post_shortcode description subcategory", {}, "tags"),
    # `record.tags` has only the tags that are not in the text.
    "Bluesky": Tool("uri cid", {"post_id": "uri", "more_tags": "record.tags"}, r"recordtags\d*"),
    # Where the time taken is unknown, `datetaken` repeats the time of the upload.
    "Flickr's API": Tool("datetaken datetakenunknown", {"taken_unknown": "datetakenunknown"}),
}


@lru_cache(maxsize=16_384)
def plain_name(name: str) -> str:
    """`Post ID`, `postId` and `post_id` are one name."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).lower()))


@lru_cache(maxsize=16_384)
def meaning_of(name: str) -> tuple[str, tuple[bool, int, int], bool] | None:
    """The field that a plain name suggests, its rank among that field's names, and whether it is usual."""
    prefixes = 0
    while name not in _MEANINGS:
        if not (prefix := PREFIX.match(name)):
            return None
        name, prefixes = name[prefix.end() :], prefixes + 1
    field, rank, usual = _MEANINGS[name]
    return field, (name in VAGUE_NAMES, prefixes, rank), usual and not prefixes


def plain_names(names: str) -> list[str]:
    return list(map(plain_name, names.split()))


# A plain name's field, its rank and whether it is a usual name. Those come last here, and so win.
_MEANINGS = {
    name: (field, first + rank, table is USUAL_NAMES)
    for first, table in ((2000, TRANSLATED_NAMES), (1000, LIKELY_NAMES), (0, USUAL_NAMES))
    for field, names in table.items()
    for rank, name in enumerate(plain_names(names))
}
